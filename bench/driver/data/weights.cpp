#include "bench/driver/data/weights.hpp"

#include <cstring>

#include "ref/number.hpp"
#include "ref/oracle.hpp"

namespace gemm8::driver {
namespace {

// Numbers the distinct matrices of B as Tensor::starts does.
std::vector<int64_t> count_matrices(const Case& c) {
  std::vector<int64_t> strides(c.batch_dims.size());
  int64_t count = 1;
  for (size_t d = std::min(strides.size(), c.b.batch_strides.size()); d-- > 0;) {
    if (c.b.batch_strides[d] == 0) continue;
    strides[d] = count;
    count *= c.batch_dims[d];
  }
  return strides;
}

// gemm8_pack takes matrices that are evenly spaced; others are copied until they are.
gemm8_matrix evenly_spaced(const Tensor& b, Problem& problem) {
  const int64_t step = b.starts.size() > 1 ? b.starts[1] : 0;
  bool is_even = true;
  for (int64_t i = 0; i < std::ssize(b.starts); ++i) is_even &= b.starts[i] == i * step;
  if (is_even || b.elements() == 0) {
    return {b.bytes.data(), b.type, b.row_stride, b.col_stride,
            problem.strides.emplace_back(1, step).data()};
  }
  const int64_t row_bytes = b.columns * b.element_size();
  std::byte* copy = problem.arena.allocate("B", b.elements() * b.element_size()).data();
  for (int64_t row = 0; row < std::ssize(b.starts) * b.rows; ++row) {
    b.read_row(row / b.rows, row % b.rows, copy + row * row_bytes);
  }
  return {copy, b.type, 0, 0, problem.strides.emplace_back(1, b.rows * b.columns).data()};
}

const int64_t* scaled(const std::vector<int64_t>& strides, int64_t factor, Problem& problem) {
  std::vector<int64_t>& result = problem.strides.emplace_back(strides);
  for (int64_t& stride : result) stride *= factor;
  // A pointer group moves operands on by a first stride, even without a batch.
  result.push_back(0);
  return result.data();
}

void quantize_weights(const Tensor& b, Problem& problem, Product& product) {
  const gemm8_pack_desc& source = product.weights;
  const int64_t size = b.rows * b.columns;
  const int64_t count = std::ssize(b.starts);
  std::byte* bytes = problem.arena.allocate("quantized B", count * size).data();
  std::byte* scales = problem.arena.allocate("B's found scales", count * b.columns * 4).data();
  std::byte* zeros = problem.arena.allocate("B's found zero points", count * b.columns * 4).data();
  gemm8_type type = 0;
  for (int64_t i = 0; i < count; ++i) {
    const ref::Quantized q =
        ref::quantize(b.rows, b.columns, {b.row(i, 0), b.type, b.row_stride, b.col_stride},
                      source.quantization, source.scale, source.zero_point);
    type = q.type;
    std::ranges::copy(std::as_bytes(std::span(q.bytes)), bytes + i * size);
    for (int64_t j = 0; j < b.columns; ++j) {
      const int64_t from = q.form == GEMM8_PER_COLUMN ? j : 0;
      std::memcpy(scales + (i * b.columns + j) * 4, &q.scales[from], 4);
      std::memcpy(zeros + (i * b.columns + j) * 4, &q.zero_points[from], 4);
    }
  }
  gemm8_matmul_desc& desc = product.desc;
  const int64_t* vector_strides = scaled(product.packed_strides, b.columns, problem);
  desc.b = {bytes, type, b.columns, 1, scaled(product.packed_strides, size, problem)};
  desc.b_scale = {scales, GEMM8_F32, GEMM8_PER_COLUMN, 0, 0, vector_strides};
  if (source.quantization.range == GEMM8_RANGE_ASYMMETRIC || source.zero_point.form != 0) {
    desc.b_zero_point = {zeros, GEMM8_S32, GEMM8_PER_COLUMN, 0, 0, vector_strides};
  }
}

const void* gather(const void* data, gemm8_type type, int64_t rows, int64_t row_stride,
                   int64_t col_stride, const std::vector<int32_t>& columns, Arena& arena) {
  const int64_t size = ref::size_of(type);
  const auto* from = static_cast<const std::byte*>(data);
  std::byte* to = arena.allocate("a shortlist", rows * columns.size() * size).data();
  for (int64_t i = 0; i < rows; ++i) {
    for (size_t j = 0; j < columns.size(); ++j) {
      std::memcpy(to + (i * columns.size() + j) * size,
                  from + (i * row_stride + columns[j] * col_stride) * size, size);
    }
  }
  return to;
}

void select_columns(const Case& c, Key key, Arena& arena, Product& product) {
  for (int64_t j = 0; j < c.n; ++j) {
    product.shortlist.push_back(static_cast<int32_t>(key.below(c.shortlist_from, j)));
  }
  gemm8_matmul_desc& desc = product.desc;
  desc.b = {gather(desc.b.data, desc.b.type, c.k, desc.b.row_stride, desc.b.col_stride,
                   product.shortlist, arena),
            desc.b.type, c.n, 1};
  for (gemm8_operand* operand : {&desc.b_scale, &desc.b_zero_point, &desc.epilogue.bias}) {
    if (operand->form != GEMM8_PER_COLUMN) continue;
    operand->data = gather(operand->data, operand->type, 1, 0, 1, product.shortlist, arena);
  }
}

}  // namespace

void describe_weights(const Case& c, const Tensor& b, Key key, Problem& problem, Product& product) {
  if (c.weights == Weights::plain) return;
  const Quantization& how = c.b_quantization;
  product.packed_strides = count_matrices(c);
  product.weights = {.size = sizeof product.weights,
                     .k = b.rows,
                     .n = b.columns,
                     .count = std::ssize(b.starts),
                     .b = evenly_spaced(b, problem),
                     .quantization = {how.range, how.form, how.type, how.narrow ? 1 : 0}};
  if (c.pack_operands) {
    const auto packed = [](gemm8_operand operand) {
      operand.batch_strides = nullptr;
      return operand;
    };
    product.weights.scale = packed(product.desc.b_scale);
    product.weights.zero_point = packed(product.desc.b_zero_point);
    if (c.bias.form == GEMM8_SCALAR || c.bias.form == GEMM8_PER_COLUMN) {
      product.weights.bias = packed(product.desc.epilogue.bias);
    }
  }
  if (!ref::is_integer(b.type)) quantize_weights(b, problem, product);
  if (c.shortlist_from > 0) select_columns(c, key, problem.arena, product);
}

}  // namespace gemm8::driver
