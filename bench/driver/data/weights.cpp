#include "bench/driver/data/weights.hpp"

#include <cstring>

#include "bench/driver/case/layout.hpp"
#include "bench/driver/data/codes.hpp"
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

void select_columns(const Case& c, Arena& arena, Product& product) {
  const std::vector<int32_t>& columns = product.shortlist;
  gemm8_matmul_desc& desc = product.desc;
  gemm8_pack_desc& grouped = product.grouped;
  gemm8_matrix& b = c.b_format ? grouped.b : desc.b;
  if (c.b_format.gguf != nullptr) {
    const size_t size = grouped.gguf_bytes / c.shortlist_from;
    const std::span<std::byte> rows = arena.allocate("a shortlist", c.n * size);
    for (int64_t j = 0; j < c.n; ++j) {
      std::copy_n(static_cast<const std::byte*>(b.data) + columns[j] * size, size, &rows[j * size]);
    }
    b.data = rows.data();
    grouped.gguf_bytes = rows.size();
  } else {
    b = {gather(b.data, b.type, c.k, b.row_stride, b.col_stride, columns, arena), b.type, c.n, 1};
  }
  grouped.n = c.n;
  for (gemm8_operand* operand : {&desc.b_scale, &desc.b_zero_point, &desc.epilogue.bias,
                                 &grouped.scale, &grouped.zero_point}) {
    const auto [data, type, form, row_stride, col_stride, batch_strides, k_group] = *operand;
    if (form == GEMM8_PER_COLUMN) operand->data = gather(data, type, 1, 0, 1, columns, arena);
    if (form != GEMM8_MATRIX || operand == &desc.epilogue.bias) continue;
    const int64_t groups = (c.k + grouped.k_group - 1) / grouped.k_group;
    *operand = {gather(data, type, groups, row_stride, col_stride, columns, arena), type, form, c.n,
                1};
  }
}

// A scale or zero point of grouped weights, with a step from each packed matrix to the next.
gemm8_operand for_each_matrix(const Case& c, const Operand& spec, const gemm8_operand& drawn,
                              Problem& problem) {
  if (c.pointers > 0 || spec.batch_strides.empty() || std::ranges::count(c.batch_dims, 0) > 0) {
    return {drawn.data, drawn.type, drawn.form, drawn.row_stride, drawn.col_stride};
  }
  // Unlike the tensor as drawn, this one repeats a matrix wherever B goes on to another.
  Tensor values(layout::matrix_of(spec), layout::shape_of(spec, c), {});
  for (size_t d = 0; d < c.batch_dims.size(); ++d) {
    if (c.b.batch_strides[d] != 0) values.repeat(c.batch_dims[d], spec.batch_strides[d]);
  }
  values.bytes = {static_cast<std::byte*>(const_cast<void*>(drawn.data)), values.span_bytes()};
  const gemm8_matrix even = evenly_spaced(values, problem);
  const int64_t is_matrix = spec.form == GEMM8_MATRIX ? 1 : 0;
  return {even.data,
          spec.type,
          spec.form,
          is_matrix * even.row_stride,
          is_matrix * even.col_stride,
          even.batch_strides};
}

// Each group gets its share of the rows, from anywhere in K.
const int32_t* draw_g_idx(const Case& c, Key key, Arena& arena) {
  std::vector<int32_t> groups(c.k);
  for (int64_t row = 0; row < c.k; ++row) {
    groups[row] = static_cast<int32_t>(row / c.b_format.k_group);
    std::swap(groups[row], groups[key.below(row + 1, row)]);
  }
  const std::span<std::byte> bytes = arena.allocate("g_idx", groups.size() * sizeof(int32_t));
  std::ranges::copy(std::as_bytes(std::span(groups)), bytes.begin());
  return reinterpret_cast<const int32_t*>(bytes.data());
}

void describe_grouped(const Case& c, const Tensor& b, Key key, Problem& problem, Product& product) {
  const WeightFormat& format = c.b_format;
  gemm8_matmul_desc& desc = product.desc;
  gemm8_pack_desc& weights = product.weights;
  if (format.gguf != nullptr) {
    weights.b = {b.bytes.data()};
    weights.gguf_type = format.gguf->type.data();
    weights.gguf_bytes = b.bytes.size();
  } else {
    weights.quantization.form = 0;
    weights.scale = for_each_matrix(c, c.b_scale, desc.b_scale, problem);
    weights.zero_point = for_each_matrix(c, c.b_zero_point, desc.b_zero_point, problem);
    weights.k_group = format.k_group;
    weights.bits = format.bits;
    if (format.has_g_idx) weights.row_groups = draw_g_idx(c, key / "g_idx", problem.arena);
  }
  product.grouped = weights;
  product.grouped.bias = {};
  desc.b = {.batch_strides = scaled(product.packed_strides, 1, problem)};
  desc.b_scale = desc.b_zero_point = {};
  if (format.code_layout != GEMM8_CODES_BYTES || format.has_biased_codes) {
    encode_codes(format, b, problem, weights);
  }
}

}  // namespace

void describe_weights(const Case& c, const Tensor& b, Key key, Problem& problem, Product& product) {
  if (c.weights == Weights::plain) return;
  const Quantization& how = c.b_quantization;
  product.packed_strides = count_matrices(c);
  product.weights = {.size = sizeof product.weights,
                     .k = c.k,
                     .n = shape_of_b(c).columns,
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
  if (c.b_format) {
    describe_grouped(c, b, key, problem, product);
  } else if (!ref::is_integer(b.type)) {
    quantize_weights(b, problem, product);
  }
  if (c.shortlist_from == 0) return;
  for (int64_t j = 0; j < c.n; ++j) {
    product.shortlist.push_back(
        static_cast<int32_t>((key / "shortlist").below(c.shortlist_from, j)));
  }
  select_columns(c, problem.arena, product);
}

}  // namespace gemm8::driver
