#include "run.hpp"

#include <algorithm>
#include <array>

namespace gemm8::ort {
namespace {

template <class T>
gemm8_operand column_operand(const std::vector<T>& values) {
  if (values.empty()) return {};
  return values.size() == 1 ? scalar(values.data()) : per_column(values.data());
}

Convolution convolution_of(const Window& window, const Shape& input) {
  Convolution convolution = window.geometry;
  convolution.batch = input[0];
  convolution.depth = window.rank == 5 ? input[2] : 0;
  convolution.height = window.rank == 3 ? 1 : input.end()[-2];
  convolution.width = input.back();
  return convolution;
}

// The shape of the sums, before any operand broadcasts them.
Shape shape_of_sums(const Layer& layer, Shape shape) {
  const bool fits = layer.window ? shape.size() == layer.window->rank && shape[1] == layer.k
                                 : !shape.empty() && shape.back() == layer.k;
  if (!fits) {
    throw std::invalid_argument("an input of shape " + to_string(shape) +
                                " does not fit weights for " + std::to_string(layer.k) +
                                (layer.window ? " channels" : " columns"));
  }
  if (!layer.window) {
    shape.back() = layer.n;
    return shape;
  }
  const Convolution convolution = convolution_of(*layer.window, shape);
  const auto [height, width] = convolution.output_size();
  shape[1] = layer.n;
  if (shape.size() == 5) shape[2] = convolution.output_depth();
  if (shape.size() > 3) shape.end()[-2] = height;
  shape.back() = width;
  return shape;
}

// How an operand covers a result of that shape and layout. 0 if gemm8 has no form for it.
gemm8_form form_of(const Shape& operand, const Shape& result, Layout layout) {
  const int64_t size = element_count(operand);
  if (size == 1) return GEMM8_SCALAR;
  const size_t from_end = layout == Layout::kPlain ? 1 : result.size() - 1;
  const int64_t columns = from_end <= operand.size() ? operand.end()[-from_end] : 1;
  if (size == columns) return GEMM8_PER_COLUMN;
  if (size == element_count(result)) return GEMM8_MATRIX;
  const bool has_all_rows = size * result.end()[-from_end] == element_count(result);
  return columns == 1 && has_all_rows ? GEMM8_PER_ROW : 0;
}

}  // namespace

gemm8_operand Run::scalar_operand(const Operand& operand) const {
  if (!operand.is_present()) return {};
  return {tensor(operand).data, tensor(operand).type, GEMM8_SCALAR};
}

Tensor Run::allocate(gemm8_type type, const Shape& shape, Layout layout) {
  Tensor result = {type, shape, nullptr, layout};
  result.owner = memory_.allocate(result.bytes());
  result.data = result.owner.get();
  return result;
}

Tensor Run::in_layout(const Tensor& source, Layout layout) {
  if (source.layout == layout) return source;
  Tensor result = allocate(source.type, source.shape, layout);
  transpose(source, result, context_);
  return result;
}

Tensor Run::expanded(const Tensor& source, const Shape& shape, Layout layout) {
  if (source.shape == shape) return in_layout(source, layout);
  Tensor plain = in_layout(source, Layout::kPlain);
  if (plain.size() == element_count(shape)) {
    plain.shape = shape;
    return in_layout(plain, layout);
  }
  const Tensor result = allocate(source.type, shape, Layout::kPlain);
  expand(plain, result);
  return in_layout(result, layout);
}

void Run::multiply(const Layer& layer, const Packed& weights, gemm8_epilogue epilogue,
                   const Tensor& result) {
  const Tensor input = in_layout(tensor(layer.input), result.layout);
  // The next reader is likely to want the same layout.
  if (layer.input.value >= 0) set(layer.input.value, input);
  epilogue.offset = column_operand(layer.offset);
  epilogue.bias = column_operand(layer.bias);
  if (layer.window) {
    Convolution call = convolution_of(*layer.window, input.shape);
    call.input = {input.data, input.type};
    call.input_scale = scalar_operand(layer.input_scale);
    call.input_zero_point = scalar_operand(layer.input_zero_point);
    call.packed_filter = weights.get();
    call.filter_scale = column_operand(layer.scale);
    call.epilogue = epilogue;
    call.output = {result.writable(), result.type};
    call.run(context_);
    return;
  }
  Matmul call(input.size() / layer.k, layer.n, layer.k, {input.data, input.type}, {},
              {result.writable(), result.type});
  call.a_quantization = layer.quantization;
  call.a_scale = scalar_operand(layer.input_scale);
  call.a_zero_point = scalar_operand(layer.input_zero_point);
  call.propagate_nan = is_float(input.type);
  call.packed_b = weights.get();
  call.b_scale = column_operand(layer.scale);
  call.epilogue = epilogue;
  call.run(context_);
}

void Run::run(const Layer& layer, const Packed& weights) {
  const Shape sums = shape_of_sums(layer, tensor(layer.input).shape);
  Shape shape = sums;
  for (const Step& step : layer.steps) {
    shape = broadcast(std::move(shape), tensor(step.operand).shape);
  }
  void* const output = memory_.output(layer.output, shape);
  const Tensor for_host = {layer.output_type, shape, output};
  if (for_host.size() == 0) return set(layer.output, for_host);

  // An operand may make the result larger than the sums. The steps then need a pass of their own.
  const Layout sums_layout = layer.window ? Layout::kChannelsLast : Layout::kPlain;
  const bool is_fused = layer.window ? shape == sums : for_host.size() == element_count(sums);
  const Layout layout = is_fused ? sums_layout : Layout::kPlain;

  std::array<gemm8_post_op, GEMM8_MAX_POST_OPS> post_ops;
  std::vector<Tensor> operands;
  gemm8_epilogue epilogue{.post_ops = post_ops.data()};
  for (const Step& step : layer.steps) {
    gemm8_post_op& op = post_ops[epilogue.post_op_count++];
    op = post_op(step.op, step.alpha, step.beta);
    if (!step.operand.is_present()) continue;
    const Tensor& given = tensor(step.operand);
    const gemm8_form form = form_of(given.shape, shape, layout);
    const bool is_matrix = form == GEMM8_MATRIX || form == 0;
    operands.push_back(is_matrix ? expanded(given, shape, layout)
                                 : in_layout(given, Layout::kPlain));
    op.operand = {operands.back().data, given.type, is_matrix ? GEMM8_MATRIX : form};
    if (step.operand_scale != 1) op.operand2 = scalar(&step.operand_scale);
  }
  if (layer.output_zero_point != 0) epilogue.c_zero_point = scalar(&layer.output_zero_point);

  const bool is_in_place = output && layout == Layout::kPlain;
  const Tensor result = is_in_place ? for_host : allocate(layer.output_type, shape, layout);
  if (is_fused) {
    multiply(layer, weights, epilogue, result);
  } else {
    const Tensor floats = allocate(GEMM8_F32, sums, sums_layout);
    multiply(layer, weights, {}, floats);
    const Tensor whole = expanded(floats, shape, layout);
    Elementwise pass(whole.size() / shape.back(), shape.back(), {whole.data, whole.type},
                     {result.writable(), result.type});
    pass.epilogue = epilogue;
    pass.run(context_);
  }
  if (output && !is_in_place) transpose(result, for_host, context_);
  set(layer.output, result);
}

}  // namespace gemm8::ort
