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

const GgufBlock& block_of(const gemm8_pack_desc& weights) {
  return *std::ranges::find(gguf_blocks(), weights.gguf_type, &GgufBlock::type);
}

// The largest power of two up to `most` that divides the group, where 0 stands for none.
int64_t fit_to_group(int64_t most, int64_t size, int64_t k) {
  return std::gcd(size >= k && size % 16 != 0 ? (size + 31) / 32 * 32 : size, most);
}

int64_t link_of(const gemm8_matmul_desc& desc, int64_t span) {
  return fit_to_group(fit_to_group(span, desc.a_scale.k_group, desc.k), desc.a_zero_point.k_group,
                      desc.k);
}

int64_t span_of(const gemm8_pack_desc& weights) {
  if (weights.gguf_type != nullptr) return block_of(weights).weights;
  return fit_to_group(256, weights.k_group, weights.k);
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
  const GgufBlock& block = block_of(weights);
  const int64_t start = (matrix * weights.n + first) * (weights.k / block.weights) * block.bytes;
  return decode_gguf(block, weights.k, n, static_cast<const uint8_t*>(weights.b.data) + start);
}

// An A of bytes, or of floats that have a scale for a row or for all.
GroupedRows rows_of(const gemm8_matmul_desc& desc, const LeftFactor& a, int64_t link,
                    const std::vector<int64_t>& order, Locator locator) {
  const auto along_k = [&](const gemm8_operand& operand) {
    locator.columns = (desc.k + operand.k_group - 1) / operand.k_group;
    return &operand == &desc.a_scale ? locator.floats(operand) : locator.integers(operand);
  };
  const int64_t scale_group = desc.a_scale.k_group, zero_group = desc.a_zero_point.k_group;
  const Grid scales = scale_group > 0 ? along_k(desc.a_scale) : Grid{};
  const Grid zero_points = zero_group > 0 ? along_k(desc.a_zero_point) : a.zero_point;
  GroupedRows rows{desc.m, link, reordered<int32_t>(a.values, desc.m, order), {}};
  for (int64_t i = 0; i < desc.m; ++i) {
    for (int64_t k = 0; k < desc.k; ++k) {
      rows.values[i * desc.k + k] -=
          zero_points.at<int32_t>(i, zero_group > 0 ? k / zero_group : 0);
      if (k % link == 0) rows.scales.push_back(scales ? scales.at<float>(i, k / scale_group) : 1);
    }
  }
  return rows;
}

// weights(first, n) gives n columns of B.
template <class Columns>
Verdict check_sums(const gemm8_matmul_desc& desc, const LeftFactor& a, const GroupedRows& rows,
                   const Locator& locator, const Columns& weights) {
  std::vector<float> x(desc.m * desc.n);
  parallel_ranges(desc.n, kColumnsPerTask, [&](int64_t first, int64_t end) {
    const int64_t n = end - first;
    const std::vector<float> part = weights(first, n).multiply(rows);
    for (int64_t i = 0; i < desc.m; ++i) std::copy_n(&part[i * n], n, &x[i * desc.n + first]);
  });
  const Source source{.rows = desc.m,
                      .columns = desc.n,
                      .input = grid_over(x, GEMM8_F32, desc.n, 1),
                      .a_scale = desc.a_scale.k_group > 0 ? Grid{} : a.scale,
                      .b_scale = locator.floats(desc.b_scale)};
  return check_epilogue(source, desc.epilogue, desc.c, locator);
}

}  // namespace

Verdict check_grouped_member(const gemm8_matmul_desc& desc, const gemm8_pack_desc& weights,
                             const Locator& locator) {
  int64_t matrix = 0;
  for (size_t d = 0; d < locator.batch_index.size() && desc.b.batch_strides != nullptr; ++d) {
    matrix += locator.batch_index[d] * desc.b.batch_strides[d];
  }
  const bool is_by_span = !is_integer(desc.a.type) && desc.a_scale.form == 0 &&
                          desc.a_quantization.range == GEMM8_RANGE_GIVEN;
  const LeftFactor a(desc, locator, !is_by_span);
  const std::vector<int64_t> order = row_order(weights);
  const int64_t span = span_of(weights);
  const GroupedRows rows =
      is_by_span ? quantize_by_span(desc.m, desc.k, span, reordered<float>(a.values, desc.m, order))
                 : rows_of(desc, a, link_of(desc, span), order, locator);
  return check_sums(desc, a, rows, locator, [&](int64_t first, int64_t n) {
    return weights.gguf_type != nullptr ? of_gguf(weights, matrix, first, n)
                                        : of_plain(weights, matrix, first, n, order);
  });
}

Verdict check_member_with_grouped_a(const gemm8_matmul_desc& desc, const Locator& locator) {
  const LeftFactor a(desc, locator);
  const std::vector<int64_t> order = row_order({.k = desc.k});
  const int64_t link = link_of(desc, 64);
  const Grid b = locator.matrix(desc.b, desc.n);
  const auto columns = [&](int64_t first, int64_t n) {
    GroupedWeights weights{desc.k, n, link, false, {}};
    for (const int32_t q : reordered<int32_t>(b.from_column(first).transposed(), n, order)) {
      weights.values.push_back({.q = q, .d = 1});
    }
    return weights;
  };
  return check_sums(desc, a, rows_of(desc, a, link, order, locator), locator, columns);
}

}  // namespace gemm8::ref
