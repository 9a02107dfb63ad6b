// The options under which NaN and infinities in float operands do not become ordinary numbers.
#include <cfloat>
#include <cmath>
#include <string>
#include <vector>

#include "gemm8/gemm8.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/status.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {
namespace {

constexpr gemm8_type kFloatTypes[] = {GEMM8_F32, GEMM8_BF16, GEMM8_F16};
constexpr float kNonFinite[] = {NAN, INFINITY, -INFINITY};

std::vector<std::byte> stored_as(gemm8_type type, const std::vector<float>& values) {
  std::vector<std::byte> bytes(values.size() * size_of(type));
  for (size_t i = 0; i < values.size(); ++i) store(&bytes[i * size_of(type)], type, values[i]);
  return bytes;
}

TEST(RefuseNan, NamesTheWeightWhereverItLies) {
  constexpr int64_t kK = 3, kN = 5, kStep = kK * kN;
  for (const gemm8_type type : kFloatTypes) {
    for (const bool by_columns : {false, true}) {
      for (int64_t at = 0; at < 2 * kStep; ++at) {
        std::vector<float> values(2 * kStep, 1);
        values[at] = kNonFinite[at % 3];
        const std::vector<std::byte> b = stored_as(type, values);
        gemm8_pack_desc desc{.size = sizeof desc, .k = kK, .n = kN, .count = 2};
        desc.b = {b.data(), type, by_columns ? 1 : kN, by_columns ? kK : 1, &kStep};
        desc.quantization = symmetric(GEMM8_PER_COLUMN);
        EXPECT_NO_THROW(Packed{desc});
        desc.refuse_nan = 1;
        const int64_t row = by_columns ? at % kK : at % kStep / kN;
        const int64_t column = by_columns ? at % kStep / kK : at % kN;
        gemm8_packed* packed = nullptr;
        EXPECT_REFUSED(gemm8_pack(&desc, &packed), std::string(at % 3 == 0 ? "NaN" : "infinity") +
                                                       " in row " + std::to_string(row) +
                                                       ", column " + std::to_string(column) +
                                                       " of matrix " + std::to_string(at / kStep));
        EXPECT_EQ(packed, nullptr);
      }
    }
  }
}

TEST(RefuseNan, ChangesNothingForFiniteWeightsAndIgnoresTheGapsBetweenRows) {
  const float b[] = {FLT_MAX, -1, NAN, -FLT_MAX, FLT_TRUE_MIN, NAN};
  const gemm8_quantization how = symmetric(GEMM8_PER_COLUMN);
  EXPECT_EQ(Packed::quantize_finite(2, 2, row_major(b, 3), how).serialize(),
            Packed::quantize(2, 2, row_major(b, 3), how).serialize());
  EXPECT_THROW(Packed::quantize_finite(2, 3, row_major(b), how), Error);
}

TEST(RefuseNan, IsZeroOrOneAndLetsBytesPass) {
  const uint8_t b[] = {255, 255, 255, 255};
  gemm8_pack_desc desc{.size = sizeof desc, .k = 2, .n = 2, .b = row_major(b), .refuse_nan = 1};
  EXPECT_NO_THROW(Packed{desc});
  desc.refuse_nan = 2;
  size_t bytes = 0;
  EXPECT_REFUSED(gemm8_pack_size(&desc, &bytes), "refuse_nan");
}

}  // namespace
}  // namespace gemm8::test
