// Why a well-formed case is not run. A case line writes the spaces as underscores.
#pragma once

namespace gemm8::driver::skip_reason {

constexpr const char* kFloatGemm = "float GEMM";
constexpr const char* kNarrowIntegers = "integers of 4 bits or fewer";
constexpr const char* kOtherType = "a type that gemm8 lacks";
constexpr const char* kShortSums = "16-bit accumulators";
constexpr const char* kScalesAlongK = "scales that vary along K";
constexpr const char* kOddGroups = "groups along K that do not fill 32-bit words";
constexpr const char* kFarZeroPoint = "a zero point too large for groups along K";
constexpr const char* kBlockScales = "scales or zero points for blocks of rows or columns";
constexpr const char* kSparse = "sparse encoding";
constexpr const char* kGrouped = "grouped matmul other than by listed rows";
constexpr const char* kBlockedLayout = "blocked layout";
constexpr const char* kOverlap = "strides that overlap";
constexpr const char* kWideStrides = "strides that reach past the memory limit";
constexpr const char* kLongDimension = "a size beyond 31 bits";
constexpr const char* kStridedVector = "a vector with gaps";
constexpr const char* kOtherPostOp = "a post-op that gemm8 lacks";
constexpr const char* kLongChain = "too many post-ops";
constexpr const char* kRandom = "dropout or stochastic rounding";
constexpr const char* kBackward = "backward pass";
constexpr const char* kDeconvolution = "deconvolution";
constexpr const char* kNegativePadding = "negative padding";
constexpr const char* kVaryingInput = "input scales that vary or zero points that vary by pixel";
constexpr const char* kLayout = "a layout other than dense channels-last";
constexpr const char* kBroadcast = "an operand that spans only some of the spatial dimensions";
constexpr const char* kShortLeadingDimension = "a leading dimension that is too small";
constexpr const char* kBeforeStart = "before --start";
constexpr const char* kInvalid = "invalid in benchdnn too";

}  // namespace gemm8::driver::skip_reason
