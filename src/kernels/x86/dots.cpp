// The families whose lanes run along K (jit/x86/dots_nest.hpp). "dots" reads a plain B whose
// columns are contiguous, and so saves packing it for a few rows. "packed_dots" turns a packed B of
// a few columns back into that form. "column_dots" does so for a single column, and then exchanges
// the sides, so that the sums and the epilogue run down C. "vector_dots" is the same for a plain
// column that is contiguous already.
#include <cstring>
#include <new>
#include <utility>

#include "jit/x86/dots_nest.hpp"
#include "src/base/transpose.hpp"
#include "src/kernels/blocking.hpp"
#include "src/kernels/byte_rows.hpp"

namespace gemm8::detail {

extern const KernelFamily kVnni;

namespace {

// K is taken whole, so that each sum is added up only once.
constexpr int64_t kLeastDepth = 64;
constexpr int64_t kMostDepth = 4 * tuning::kMostBlockDepth;

int tile_columns(const Shape& shape) {
  return shape.n <= 2 ? static_cast<int>(shape.n) : jit::kMostDotsColumns;
}

// The sums take at most half of the registers.
TileShape tile(const Shape& shape, Isa isa, int64_t rows) {
  const int most_rows =
      std::min(jit::kMostDotsRows, row_of(isa).registers / 2 / tile_columns(shape));
  return {.rows = static_cast<int>(std::min<int64_t>(rows, most_rows)),
          .columns = kStripColumns,
          .variant = static_cast<uint8_t>(tile_columns(shape))};
}

double nanoseconds(const Shape& shape, Isa isa) {
  const auto m = static_cast<double>(shape.m), n = static_cast<double>(shape.n);
  const double products = padded_products(shape, tile_columns(shape), jit::dots_step_bytes(isa));
  const double slowdown = isa == Isa::avx2 ? tuning::kWidenedDotsProduct : tuning::kDotsProduct;
  const double bytes = std::max(m, n) * static_cast<double>(shape.k);
  const double unpacking =
      shape.is_packed() && !shape.keeps_b ? shape.weights() / tuning::kWeightsPacked : 0;
  return std::max(products * slowdown / tuning::products_per_nanosecond(isa),
                  bytes / tuning::kWeightsFetched) +
         m * (n / tuning::kSumsAddedUp + 1 / tuning::kRowsFinished) + unpacking +
         gathering_nanoseconds(shape);
}

// The rows of A stay in L1 while columns of B pass.
Blocks blocks(const Shape& shape, const Machine& machine) {
  const int64_t rows = machine.l1_bytes / tuning::kL1ShareOfChunk / shape.k;
  const int64_t columns = machine.l2_bytes / tuning::kL2ShareOfB / shape.k;
  const bool reads_a_once =
      shape.n <= jit::kMostDotsColumns && shape.has_plain_rows() && kVnni.a_shift(shape) == 0;
  return {reads_a_once ? tuning::kMostDotsBlockRows
                       : std::clamp(rows, tuning::kFewRows, tuning::kMostChunkRows),
          std::min(columns, tuning::kMostBlockRows), shape.k};
}

// A row of ones, and the sums of the columns, which are the products with that row.
int64_t scratch_bytes(const Shape& shape, const Blocks& block) {
  return padded_row_bytes(shape.k) + round_up(block.n, kStripColumns) * size_of(Type::s32);
}

void multiply(const BlockStep& step) {
  Factors& factors = step.args.factors;
  if (step.shape.is_packed()) {
    factors.panel_stride = padded_row_bytes(step.depth);
  } else {
    factors.b = step.b.at(0, step.block.column);
    factors.panel_stride = step.b.col_stride;
  }
  step.kernels.run(step.args, step.block.rows, step.block.columns);
  if (step.shape.is_packed() || !kVnni.needs_column_sums(step.shape)) return;

  std::byte* const ones = factors.scratch;
  std::byte* const sums = ones + padded_row_bytes(step.depth);
  std::memset(ones, 1, step.depth);
  factors.a = {ones};
  step.args.operands[kPartialSums] = step.args.operands[kColumnSums] = {sums, 0, sizeof(int32_t)};
  // Every row of the smallest tile at hand gives the same sums.
  const Tiling& kernels = step.kernels;
  const int64_t rest = step.shape.m % kernels.rows;
  kernels.run(step.args, rest > 0 ? rest : kernels.rows, step.block.columns);
  step.args.operands[kPartialSums] = operand_arg(step.sums);
}

void unpack_columns(const Shape& shape, const Panel& panel, std::byte* to) {
  for (int64_t j = 0; j < shape.n; ++j, to += padded_row_bytes(panel.depth)) {
    for (int64_t k = 0; k < panel.depth; k += kQuad) {
      std::memcpy(to + k, panel.quads + k * kPanelColumns + j * kQuad, kQuad);
    }
  }
}

constexpr KernelFamily dots_family(const char* name, bool (*applies)(const Shape&, Isa),
                                   BPacker b) {
  return {
      .name = name,
      .isas = {Isa::avx2, Isa::avx_vnni, Isa::avx512_vnni},
      .applies = applies,
      .nanoseconds = nanoseconds,
      .tile = tile,
      .blocks = blocks,
      .scratch_bytes = scratch_bytes,
      .b = b,
      .corrections = {.a_type = [](const Traits& traits) { return kVnni.kernel_a_type(traits); }},
      .emitter = jit::emit_dots,
      .multiply = multiply,
      .leaves_sums = true};
}

bool has_usable_depth(const Shape& shape) {
  return shape.k >= kLeastDepth && shape.k <= kMostDepth;
}

void multiply_column(const BlockStep& step) {
  Factors& factors = step.args.factors;
  const OperandArg rows = std::exchange(factors.a, {factors.b});
  factors.b = rows.data;
  factors.panel_stride = rows.row_stride;
  call_kernel(*step.kernels.full_height.tail, step.args, 0, 1, 0, step.block.rows);
}

void multiply_vector(const BlockStep& step) {
  Factors& factors = step.args.factors;
  factors.b = step.b.data;
  if (kVnni.needs_column_sums(step.shape)) {
    const View as_row = strided_view(step.b.data, step.b.type, 0, 1);
    add_row_sums({as_row, 1, step.depth}, new (factors.scratch) int32_t(0));
    step.args.operands[kColumnSums] = {factors.scratch, 0, sizeof(int32_t)};
  }
  multiply_column(step);
}

double column_nanoseconds(const Shape& shape, Isa isa) {
  return nanoseconds(shape, isa) - static_cast<double>(shape.m) / tuning::kRowsFinished;
}

constexpr KernelFamily column_family(const char* name, bool (*applies)(const Shape&, Isa),
                                     BPacker b) {
  KernelFamily family = dots_family(name, applies, b);
  family.nanoseconds = column_nanoseconds;
  family.tile = [](const Shape&, Isa, int64_t) {
    return TileShape{.rows = 1,
                     .columns = kStripColumns,
                     .variant = jit::kMostDotsColumns,
                     .row_step = kStripColumns};
  };
  family.scratch_bytes = nullptr;
  family.emitter = jit::emit_transposed_dots;
  family.multiply = multiply_column;
  family.leaves_a_column = true;
  return family;
}

constexpr BPacker kUnpackedColumns{
    .panel_bytes = [](const Shape& shape,
                      int64_t depth) { return shape.n * padded_row_bytes(depth); },
    .derive = unpack_columns,
    .most_kept_bytes = tuning::kMostKeptFilterBytes};

}  // namespace

extern constexpr KernelFamily kDots =
    dots_family("dots",
                [](const Shape& shape, Isa) {
                  return has_usable_depth(shape) && shape.b_layout == BLayout::by_columns;
                },
                {.reads_plain_b = true});

extern constexpr KernelFamily kPackedDots = dots_family(
    "packed_dots",
    [](const Shape& shape, Isa) {
      return has_usable_depth(shape) && shape.is_packed() && shape.n <= kPanelColumns;
    },
    kUnpackedColumns);

extern constexpr KernelFamily kColumnDots = [] {
  KernelFamily family = column_family(
      "column_dots",
      [](const Shape& shape, Isa) { return has_usable_depth(shape) && shape.is_dense_column; },
      kUnpackedColumns);
  family.nanoseconds = [](const Shape& shape, Isa isa) {
    return column_nanoseconds(shape, isa) +
           (shape.is_packed() ? 0 : kPanelColumns * shape.weights() / tuning::kWeightsPacked);
  };
  return family;
}();

extern constexpr KernelFamily kVectorDots = [] {
  KernelFamily family = column_family("vector_dots",
                                      [](const Shape& shape, Isa isa) {
                                        return kDots.applies(shape, isa) && shape.is_dense_column;
                                      },
                                      {.reads_plain_b = true});
  family.scratch_bytes = [](const Shape&, const Blocks&) { return int64_t{sizeof(int32_t)}; };
  family.multiply = multiply_vector;
  return family;
}();

}  // namespace gemm8::detail
