// The numbers that were found by measuring. They decide which family runs, on how many threads and
// in what blocks. No result depends on them.
#pragma once

#include "src/base/isa.hpp"

namespace gemm8::detail::tuning {

// ---- Rates of one core, per nanosecond ----

constexpr double products_per_nanosecond(Isa isa) {
  switch (isa) {
    case Isa::portable:
      return 10;
    case Isa::avx2:
      return 80;
    case Isa::avx_vnni:
      return 160;
    case Isa::avx512_vnni:
      return 320;
    case Isa::amx:
      return 1280;
  }
  return 1;
}
constexpr double kWeightsFetched = 64;       // from L2, however fast the multiplies are
constexpr double kWeightsInterleaved = 128;  // of a plain B, in registers
constexpr double kSumsAddedUp = 1.5;         // across the lanes of a register
constexpr double kRowsFinished = 0.5;        // by an epilogue of their own
constexpr double kWeightsPacked = 24;        // of a plain B
constexpr double kBytesGathered = 16;        // into the patches of a convolution
constexpr double kPiecesGathered = 0.25;     // of those
constexpr double kBytesCopied = 32;
constexpr double kWeightsRespaced = 1;
constexpr double kPlainProducts = 32;             // with a plain B that is widened to 16 bits
constexpr double kDepthwiseSteps = 2.5;           // each on one vector
constexpr double kPortableDepthwiseProducts = 2;  // in plain C++
constexpr double kFloatsScanned = 8;              // for their least and greatest
constexpr double kResultsStored = 10;             // with an empty epilogue
constexpr double kEpilogueSteps = 25;             // each on one result
constexpr double kPortableRows = 0.1;             // the interpreter's cost for each row

// With lanes along K a product takes this many times as long.
constexpr double kDotsProduct = 1.2;
constexpr double kWidenedDotsProduct = 1.7;

// ---- Costs on AVX2, where a product by sign_table costs 1 ----

// With four instructions in place of three. An eighth more on Zen 3, and by instruction count a
// third more on a core with three vector pipes.
constexpr double kFourInstructionProduct = 1.25;
constexpr double kRecordValue = 12;  // laying out one value of A
constexpr double kTableWeight = 4;   // building the table, for one weight
constexpr double kMirrorWeight = 6;  // likewise

// Chains can repay their layout from this depth on, if A's values lie within this mean distance of
// their row's mean, and if only one chain in so many has to be split.
constexpr int64_t kLeastChainedDepth = 128;
constexpr int kMostChainSpread = 36;
constexpr int64_t kChainsPerSplit = 4;
constexpr double kChainedProduct = 0.9;
constexpr double kChainOverhead = 12;    // for each value of A, and for each result
constexpr int64_t kMostChainRows = 192;  // whose sums for a panel stay in L1

// A plan keeps the mirror of a B that is small enough for it to stay in L2.
constexpr int64_t kMostKeptMirrorBytes = 128 << 10;
constexpr int64_t kMostKeptFilterBytes = 16 << 20;  // in any other form

// A tile multiply takes as long for one row as for 16, and loading B costs more on top.
constexpr double kAmxIdleRows = 22;

// ---- Winograd's method ----

// What a product of 16 bits costs, where one of bytes costs 1.
constexpr double kWordProduct = 1.3;
constexpr double kVnniWordProduct = 2.3;
// The nanoseconds for a transform, of as many channels as a vector has lanes of 32 bits.
constexpr double kWinogradInput = 32;
constexpr double kWinogradOutput = 56;
constexpr double kWinogradFilter = 22;
// Per nanosecond, for the part of fetching a kept filter that the products do not hide.
constexpr double kTermBytesFetched = 128;
constexpr int64_t kWinogradSquares = 24;  // of 4 x 4 outputs, that are multiplied together

// ---- Threads ----

constexpr double kLeastNanosecondsPerThread = 3000;
// Below this, helping another thread costs more in cache misses than it saves.
constexpr double kLeastNanosecondsToShare = 50000;
// What a task pays for each row or column of its region, in results.
constexpr double kRowCost = 16;
constexpr double kPackedColumnCost = 4;
constexpr double kPlainColumnCost = 16;

// ---- Blocks. A share of 4 means a quarter of the cache. ----

constexpr double kBytesThatStayInL1 = 16 << 10;
constexpr int64_t kBytesThatStayInL2 = 1 << 20;
constexpr double kBytesThatStayInL3 = 16 << 20;
constexpr double kBytesWorthPrefetching = 128 << 10;  // in a model, other layers displace them
constexpr int64_t kMostRowsBoundByB = 2;       // with more, the multiplies leave time to prefetch
constexpr int64_t kMostOnePanelValues = 3072;  // of A
constexpr int64_t kMostOnePanelDepthOnAvx2 = 1024;
constexpr double kLeastOnePanelBytesOnAvx2 = 8 << 20;
constexpr int64_t kMostPrefetchedDepthPerRow = 256;
constexpr int64_t kMostBlockRows = 1024;
constexpr int64_t kMostDotsBlockRows = 256;  // whose sums stay in L1
constexpr int64_t kMostBlockDepth = 8192;
constexpr int64_t kL2ShareOfA = 2;
constexpr int64_t kL2ShareOfB = 4;  // a strip of packed B, or a block that is packed in the call
constexpr int64_t kL2ShareOfSlabSums = 3;
constexpr int64_t kL2ShareOfMirror = 4;
constexpr int64_t kL2ShareOfPass = 4;
constexpr int64_t kL1ShareOfChunk = 2;
constexpr int64_t kLeastChunkRows = 8;
constexpr int64_t kMostChunkRows = 64;
// What streams from L3 may be this many times as large as L2.
constexpr int64_t kMostRecordsPerL2 = 6;
constexpr int64_t kMostChainBytesPerL2 = 7;  // a part of which is seldom touched
constexpr int64_t kMostPanelsPerL2 = 4;
// Columns with partial sums or a staged operand have this many bytes of L2 each.
constexpr int64_t kL2BytesPerSummedColumn = 1024;
constexpr int64_t kL2BytesPerStagedColumn = 4096;
// Each block of rows packs a plain B again, so such blocks are this many times as tall.
constexpr int64_t kPlainBHeightFactor = 4;
// Up to here, reading a plain B is most of the work, so it is read in long rows.
constexpr int64_t kFewRows = 32;
constexpr int64_t kDepthPerFewRow = 16;

// ---- Families that read a convolution's image themselves ----

constexpr int64_t kMostBlockPixels = 4096;
constexpr int64_t kMostJoinedChannels = 256;       // of groups that a plan runs as one
constexpr int64_t kMostRowsToSkipPadding = 32;     // in a taller image it is too small a share
constexpr int64_t kMostDirectBandBytes = 2 << 20;  // beyond it, patches are gathered
constexpr int64_t kMostBandBytes = 16 << 20;       // of a depthwise family, under a wide dilation
constexpr int64_t kDepthwiseBandBytes = 24 << 10;  // as a rule, to stay in L1
constexpr int64_t kBandRowsPerSharedRow = 3;
constexpr int64_t kMostDepthwiseRun = 768;  // of pixels

}  // namespace gemm8::detail::tuning
