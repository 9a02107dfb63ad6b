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

// The shape of the sums, before any operand broadcasts them.
Shape shape_of_sums(const Layer& layer, Shape shape) {
  const bool fits = layer.window ? shape.size() == layer.window->rank && shape[1] == layer.k
                                 : !shape.empty() && shape.back() == layer.k;
  if (!fits) {
    throw std::invalid_argument("an input of shape " + to_string(shape) +
                                " does not fit weights for " + std::to_string(layer.k) +
                                (layer.window ? " channels" : " columns"));
  }
  if (layer.window) return layer.window->output_shape(std::move(shape), layer.n);
  shape.back() = layer.n;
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
  if (result.size() == 0) return result;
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

void Run::quantize(Slot& slot) {
  if (slot.range) return;
  const Tensor& floats = slot.tensor;
  const DynamicRange& range = slot.range.emplace(find_range(floats, context_));
  if (range.has_nan) return;
  slot.bytes = allocate(GEMM8_U8, floats.shape, floats.layout);
  Elementwise pass(floats.size() / floats.shape.back(), floats.shape.back(),
                   {floats.data, floats.type}, {slot.bytes.writable(), GEMM8_U8});
  pass.epilogue.c_scale = scalar(&range.scale);
  pass.epilogue.c_zero_point = scalar(&range.zero_point);
  pass.run(context_);
}

void Run::multiply(const Layer& layer, const Packed& weights, gemm8_epilogue epilogue,
                   const Tensor& result) {
  Slot constant{layer.input.constant};
  Slot& slot = layer.input.value < 0 ? constant : values_[layer.input.value];
  if (layer.is_dynamic) quantize(slot);
  // Floats with NaN go to gemm8 as they are, which confines it to its row or its image.
  const bool has_bytes = layer.is_dynamic && !slot.range->has_nan;
  const auto quantization =
      layer.is_dynamic && !has_bytes ? asymmetric(GEMM8_SCALAR) : gemm8_quantization{};
  const gemm8_operand scale =
      has_bytes ? scalar(&slot.range->scale) : scalar_operand(layer.input_scale);
  const gemm8_operand zero_point =
      has_bytes ? scalar(&slot.range->zero_point) : scalar_operand(layer.input_zero_point);
  Tensor& input = has_bytes ? slot.bytes : slot.tensor;
  // The next reader is likely to want the same layout.
  if (input.layout != result.layout) input = in_layout(input, result.layout);

  epilogue.offset = column_operand(layer.offset);
  epilogue.bias = column_operand(layer.bias);
  if (layer.window) {
    Convolution call = layer.window->over(input.shape);
    call.input = {input.data, input.type};
    call.input_quantization = quantization;
    call.input_scale = scale;
    call.input_zero_point = zero_point;
    call.propagate_nan = is_float(input.type);
    call.packed_filter = weights.get();
    call.filter_scale = column_operand(layer.scale);
    call.epilogue = epilogue;
    call.output = {result.writable(), result.type};
    call.run(context_);
    return;
  }
  Matmul call(input.size() / layer.k, layer.n, layer.k, {input.data, input.type}, {},
              {result.writable(), result.type});
  call.a_quantization = quantization;
  call.a_scale = scale;
  call.a_zero_point = zero_point;
  call.propagate_nan = is_float(input.type);
  call.packed_b = weights.get();
  call.b_scale = column_operand(layer.scale);
  call.epilogue = epilogue;
  call.run(context_);
}

// All but the pooling. A plain result that leaves the fused node is made in the host's buffer.
Tensor Run::compute(const Layer& layer, const Packed& weights) {
  const Shape sums = shape_of_sums(layer, tensor(layer.input).shape);
  Shape shape = sums;
  for (const Step& step : layer.steps) {
    shape = broadcast(std::move(shape), tensor(step.operand).shape);
  }

  // An operand may make the result larger than the sums. The steps then need a pass of their own.
  const Layout sums_layout = layer.window ? Layout::kChannelsLast : Layout::kPlain;
  const bool is_fused = layer.window ? shape == sums : element_count(shape) == element_count(sums);
  const Layout layout = is_fused ? sums_layout : Layout::kPlain;
  const bool is_final = layout == Layout::kPlain && !layer.pooling;
  void* const output = is_final ? memory_.output(layer.output, shape) : nullptr;
  Tensor result = output ? Tensor{layer.output_type, shape, output}
                         : allocate(layer.output_type, shape, layout);
  if (result.size() == 0) return result;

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
  return result;
}

void Run::run(const Layer& layer, const Packed& weights) {
  Tensor result = compute(layer, weights);
  if (layer.pooling) {
    if (result.shape.size() != layer.pooling->rank) {
      throw std::invalid_argument("cannot pool a tensor of shape " + to_string(result.shape));
    }
    const Tensor whole = in_layout(result, Layout::kChannelsLast);
    result = allocate(whole.type, layer.pooling->output_shape(whole.shape, whole.shape[1]),
                      whole.layout);
    max_pool(*layer.pooling, whole, result);
  }
  if (result.layout != Layout::kPlain) {
    void* const output = memory_.output(layer.output, result.shape);
    if (output) transpose(result, {result.type, result.shape, output}, context_);
  }
  set(layer.output, std::move(result));
}

}  // namespace gemm8::ort
