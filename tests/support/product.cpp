#include "tests/support/product.hpp"

#include <algorithm>
#include <cmath>

#include "tests/support/isa.hpp"

namespace gemm8::test {
namespace {

// Of address space only.
constexpr size_t kRoomBytes = size_t{1} << 28;

void fill_bytes(Grid& grid, gemm8_type type, int64_t rows, int64_t columns, Fill fill,
                Random& random) {
  if (fill == Fill::full) return grid.fill(random, least_of(type), most_of(type));
  for (int64_t i = 0; i < rows; ++i) {
    const int level = fill == Fill::narrow && i % 8 == 0 ? random.between(0, 255) : 128;
    for (int64_t j = 0; j < columns; ++j) {
      const int value = fill == Fill::extremes || random.between(0, 199) == 0
                            ? 255 * random.between(0, 1)
                            : std::clamp(level + random.between(-40, 40), 0, 255);
      grid.set(i, j, least_of(type) + value);
    }
  }
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Shape& shape) {
  return stream << "m " << shape.m << ", n " << shape.n << ", k " << shape.k;
}

std::ostream& operator<<(std::ostream& stream, const Variant& variant) {
  return stream << name_of(variant.signs.a) << (variant.a_by_columns ? " by columns" : "") << " x "
                << (variant.packed ? "packed " : "") << name_of(variant.signs.b)
                << (variant.b_by_columns ? " by columns" : "") << " -> "
                << (variant.fused_to != 0 ? name_of(variant.fused_to) : "the sum")
                << (variant.c_by_columns ? " by columns" : "")
                << (variant.zero_points ? ", zero points" : "")
                << (variant.fill == Fill::extremes ? ", extremes" : "")
                << (variant.fill == Fill::narrow ? ", narrow" : "") << ", padding "
                << variant.padding;
}

std::vector<Variant> assorted_variants() {
  constexpr int kCount = 14;
  std::vector<Variant> variants;
  variants.reserve(kCount);
  for (int index = 0; index < kCount; ++index) {
    variants.push_back({.signs = kAllSigns[index % 4],
                        .packed = index % 3 != 0,
                        .a_by_columns = index % 5 == 3,
                        .b_by_columns = index % 6 == 3 || index == 4,
                        .c_by_columns = index >= 7,
                        .zero_points = index % 5 % 2 == 1 || index == 12,
                        .fused_to = index % 7,
                        .padding = index / 2 % 2 * 3});
  }
  return variants;
}

Product::Product(const Variant& variant, const Shape& largest)
    : variant_(variant),
      largest_(largest),
      c_type_(variant.fused_to != 0 ? variant.fused_to : GEMM8_S32),
      a_(variant.signs.a, largest.m, largest.k, variant.a_by_columns, variant.padding),
      b_(variant.signs.b, largest.k, largest.n, variant.b_by_columns, variant.padding),
      c_(c_type_, largest.m, largest.n, variant.c_by_columns, variant.padding),
      addend_(c_type_, largest.m, largest.n, variant.c_by_columns, variant.padding),
      a_zero_(variant.signs.a, largest.m, 1, true),
      a_scale_(GEMM8_F32, largest.m, 1, true),
      b_zero_(GEMM8_S32, 1, largest.n),
      b_scale_(GEMM8_F32, 1, largest.n),
      offset_(GEMM8_S32, 1, largest.n),
      bias_(c_type_, 1, largest.n),
      c_zero_(GEMM8_S8, 1, largest.n),
      c_scale_(GEMM8_F32, 1, largest.n),
      packed_memory_(kRoomBytes),
      workspace_(kRoomBytes) {
  Random random;
  fill_bytes(a_, variant.signs.a, largest.m, largest.k, variant.fill, random);
  fill_bytes(b_, variant.signs.b, largest.k, largest.n, variant.fill, random);
  if (variant.zero_points) {
    a_zero_.fill(random, least_of(variant.signs.a), most_of(variant.signs.a));
    b_zero_.fill(random, least_of(variant.signs.b), most_of(variant.signs.b));
    offset_.fill(random, -9999, 9999);
  }
  if (variant.fused_to == 0) return;
  // Most results then fit in a byte.
  const float scale = 0.005F / static_cast<float>(largest.k + 1);
  a_scale_.fill(random, 0.5F, 1.5F);
  b_scale_.fill(random, scale / 2, scale);
  bias_.fill(random, 0, 30);
  addend_.fill(random, 0, 30);
  c_scale_.fill(random, 0.8F, 1.6F);
  c_zero_.fill(random, 0, c_type_ == GEMM8_U8 ? 100 : 10);
}

void Product::sum_to(int64_t k) {
  if (k == summed_k_) return;
  const auto [m, n, largest_k] = largest_;
  if (summed_k_ < 0 || k < summed_k_) {
    sums_.assign(m * n, 0);
    summed_k_ = 0;
  }
  std::vector<int16_t> b_row(n);
  for (; summed_k_ < k; ++summed_k_) {
    for (int64_t j = 0; j < n; ++j) b_row[j] = b_.get(summed_k_, j) - b_zero_.get(0, j);
    for (int64_t i = 0; i < m; ++i) {
      const auto a = static_cast<int16_t>(a_.get(i, summed_k_) - a_zero_.get(i, 0));
      for (int64_t j = 0; j < n; ++j) sums_[i * n + j] += a * b_row[j];
    }
  }
  for (int64_t i = 0; i < m; ++i) {
    for (int64_t j = 0; j < n; ++j) c_.set(i, j, expected(i, j));
  }
}

double Product::expected(int64_t i, int64_t j) const {
  const double sum = sums_[i * largest_.n + j] + offset_.get(0, j);
  if (variant_.fused_to == 0) return sum;
  const auto f32 = [](double value) { return static_cast<float>(value); };
  const float scale = f32(a_scale_.get(i, 0)) * f32(b_scale_.get(0, j));
  const float x = std::fma(f32(sum), scale, f32(bias_.get(0, j))) + f32(addend_.get(i, j));
  if (!is_integer(c_type_)) return x;
  return std::nearbyint(x / f32(c_scale_.get(0, j))) + c_zero_.get(0, j);
}

const gemm8_packed* Product::pack(const Corner& corner) {
  if (corner != packed_corner_) {
    const Packed original = Packed::pack(corner.rows, corner.columns, b_.input(corner));
    const size_t bytes = original.info().bytes;
    std::byte* copy = packed_memory_.place((bytes + 63) / 64 * 64, corner.guard);
    throw_on_error(gemm8_packed_serialize(original.get(), copy, bytes));
    packed_ = Packed::deserialize(copy, bytes, GEMM8_OPEN_BORROW | GEMM8_OPEN_SKIP_CHECKSUM);
    packed_corner_ = corner;
  }
  return packed_.get();
}

Matmul Product::describe(const Shape& shape, Guard guard) {
  const auto [m, n, k] = shape;
  const Corner result{m, n, guard};
  Matmul matmul(m, n, k, a_.input({m, k, guard}), {}, c_.output(result));
  if (variant_.packed) {
    matmul.packed_b = pack({k, n, guard});
  } else {
    matmul.b = b_.input({k, n, guard});
  }
  if (variant_.zero_points) {
    matmul.a_zero_point = a_zero_.operand(result, GEMM8_PER_ROW);
    matmul.b_zero_point = b_zero_.operand(result, GEMM8_PER_COLUMN);
    matmul.epilogue.offset = offset_.operand(result, GEMM8_PER_COLUMN);
  }
  if (variant_.fused_to == 0) return matmul;
  matmul.a_scale = a_scale_.operand(result, GEMM8_PER_ROW);
  matmul.b_scale = b_scale_.operand(result, GEMM8_PER_COLUMN);
  matmul.epilogue.bias = bias_.operand(result, GEMM8_PER_COLUMN);
  matmul.post_ops = {add(addend_.operand(result, GEMM8_MATRIX))};
  if (is_integer(c_type_)) {
    matmul.epilogue.c_scale = c_scale_.operand(result, GEMM8_PER_COLUMN);
    matmul.epilogue.c_zero_point = c_zero_.operand(result, GEMM8_PER_COLUMN);
  }
  return matmul;
}

bool Product::suits(const Shape& shape, const gemm8_context& context) {
  sum_to(shape.k);
  const Matmul matmul = describe(shape, Guard::after);
  const gemm8_matmul_desc desc = matmul.c_desc();
  size_t bytes = 0;
  return gemm8_matmul_workspace_size(&desc, &context, &bytes) != GEMM8_UNSUPPORTED;
}

testing::AssertionResult Product::check(const Shape& shape,
                                        const std::function<void(const gemm8_matmul_desc&)>& run,
                                        Guard guard) {
  sum_to(shape.k);
  run(describe(shape, guard).c_desc());
  testing::AssertionResult result = c_.output_matches();
  if (!result) result << " at " << shape << "; " << variant_;
  return result;
}

testing::AssertionResult Product::check(const Shape& shape, gemm8_context context, Guard guard) {
  const auto run = [&](const gemm8_matmul_desc& desc) {
    throw_on_error(gemm8_matmul_workspace_size(&desc, &context, &context.workspace_size));
    context.workspace = workspace_.place(context.workspace_size, guard);
    // Earlier calls leave their own dirt, so only pages that may be fresh need filling.
    if (context.workspace_size > dirty_bytes_) {
      dirty_bytes_ = context.workspace_size + context.workspace_size / 4;
      for (const Guard end : {Guard::after, Guard::before}) {
        std::fill_n(workspace_.place(dirty_bytes_, end), dirty_bytes_, std::byte{0x55});
      }
    }
    throw_on_error(gemm8_matmul(&desc, &context));
  };
  testing::AssertionResult result = check(shape, run, guard);
  if (!result) result << "; " << last_call().method;
  return result;
}

}  // namespace gemm8::test
