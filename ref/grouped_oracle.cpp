#include "ref/grouped_oracle.hpp"

#include <algorithm>
#include <numeric>

#include "ref/epilogue.hpp"
#include "ref/grouped.hpp"
#include "ref/left_factor.hpp"
#include "ref/loops.hpp"
#include "ref/quantize.hpp"

namespace gemm8::ref {
namespace {

constexpr int64_t kColumnsPerTask = 64;

// The rows of B in the order in which they are summed.
std::vector<int64_t> row_order(const gemm8_pack_desc& weights) {
  std::vector<int64_t> order(weights.k);
  std::iota(order.begin(), order.end(), 0);
  if (weights.row_groups == nullptr) return order;
  std::ranges::stable_sort(order, {}, [&](int64_t row) { return weights.row_groups[row]; });
  return order;
}

// Dense and row-major, with the columns of `grid` in that order.
template <class T>
std::vector<T> reordered(const Grid& grid, int64_t rows, const std::vector<int64_t>& order) {
  std::vector<T> values, line(order.size());
  for (int64_t i = 0; i < rows; ++i) {
    grid.read(i, 0, std::ssize(order), line.data());
    for (const int64_t from : order) values.push_back(line[from]);
  }
  return values;
}

int64_t span_of(const gemm8_pack_desc& weights) {
  const int64_t size = weights.k_group;
  return std::gcd(size >= weights.k && size % 16 != 0 ? (size + 31) / 32 * 32 : size, 256);
}

// One group of a column, which its scale and zero point turn into weights.
void spell_out(std::span<const float> values, const gemm8_pack_desc& weights, float d, int32_t z,
               GroupedWeight* to) {
  if (is_integer(weights.b.type)) {
    for (const float q : values) *to++ = {.q = static_cast<int32_t>(q) - z, .d = d};
    return;
  }
  const auto grid = [](const auto* data, gemm8_type type, int64_t step) {
    return Grid{reinterpret_cast<const std::byte*>(data), type, 0, step};
  };
  const Quantized codes = quantize(
      1, std::ssize(values), grid(values.data(), GEMM8_F32, sizeof(float)), weights.quantization,
      grid(&d, GEMM8_F32, 0), grid(&z, GEMM8_S32, 0), weights.bits == 0 ? 8 : weights.bits);
  for (const uint8_t byte : codes.bytes) {
    const int32_t q = codes.type == GEMM8_S8 && byte > 127 ? byte - 256 : byte;
    *to++ = {.q = q - codes.zero_points[0], .d = codes.scales[0]};
  }
}

// Both give `n` columns of one matrix, from column `first`.
GroupedWeights of_plain(const gemm8_pack_desc& weights, int64_t matrix, int64_t first, int64_t n,
                        const std::vector<int64_t>& order) {
  const Locator locator{{&matrix, 1}, weights.n};
  const Grid b = locator.matrix(weights.b, weights.n).from_column(first);
  const Grid scales = locator.floats(weights.scale);
  const Grid zero_points = locator.integers(weights.zero_point);
  const std::vector<float> columns = reordered<float>(b.transposed(), n, order);
  const int64_t k = weights.k, size = weights.k_group;
  GroupedWeights result{k, n, span_of(weights), false, std::vector<GroupedWeight>(k * n)};
  for (int64_t j = 0; j < n; ++j) {
    for (int64_t start = 0; start < k; start += size) {
      spell_out(std::span(columns).subspan(j * k + start, std::min(size, k - start)), weights,
                scales.at<float>(start / size, first + j),
                zero_points.at<int32_t>(start / size, first + j), &result.values[j * k + start]);
    }
  }
  return result;
}

GroupedWeights of_gguf(const gemm8_pack_desc& weights, int64_t matrix, int64_t first, int64_t n) {
  const GgufBlock& block = *std::ranges::find(gguf_blocks(), weights.gguf_type, &GgufBlock::type);
  const int64_t start = (matrix * weights.n + first) * (weights.k / block.weights) * block.bytes;
  return decode_gguf(block, weights.k, n, static_cast<const uint8_t*>(weights.b.data) + start);
}

// The m x n values that enter the epilogue.
template <class T>
std::vector<float> multiply(const gemm8_matmul_desc& desc, const Grid& a,
                            const gemm8_pack_desc& weights, const Locator& locator) {
  int64_t matrix = 0;
  for (size_t d = 0; d < locator.batch_index.size() && desc.b.batch_strides != nullptr; ++d) {
    matrix += locator.batch_index[d] * desc.b.batch_strides[d];
  }
  const std::vector<int64_t> order = row_order(weights);
  const std::vector<float> values = reordered<float>(a, desc.m, order);
  const std::vector<T> rows(values.begin(), values.end());
  std::vector<float> x(desc.m * desc.n);
  parallel_ranges(desc.n, kColumnsPerTask, [&](int64_t first, int64_t end) {
    const int64_t n = end - first;
    const GroupedWeights b = weights.gguf_type != nullptr
                                 ? of_gguf(weights, matrix, first, n)
                                 : of_plain(weights, matrix, first, n, order);
    const std::vector<float> part = b.multiply(desc.m, std::span(rows));
    for (int64_t i = 0; i < desc.m; ++i) std::copy_n(&part[i * n], n, &x[i * desc.n + first]);
  });
  return x;
}

}  // namespace

Verdict check_grouped_member(const gemm8_matmul_desc& desc, const gemm8_pack_desc& weights,
                             const Locator& locator) {
  const bool is_by_span = !is_integer(desc.a.type) && desc.a_scale.form == 0 &&
                          desc.a_quantization.range == GEMM8_RANGE_GIVEN;
  const LeftFactor a(desc, locator, !is_by_span);
  const std::vector<float> x = is_integer(a.values.type)
                                   ? multiply<int8_t>(desc, a.values, weights, locator)
                                   : multiply<float>(desc, a.values, weights, locator);
  const Source source{.rows = desc.m,
                      .columns = desc.n,
                      .input = grid_over(x, GEMM8_F32, desc.n, 1),
                      .a_scale = a.scale,
                      .b_scale = locator.floats(desc.b_scale)};
  return check_epilogue(source, desc.epilogue, desc.c, locator);
}

}  // namespace gemm8::ref
