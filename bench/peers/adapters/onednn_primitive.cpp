#include "bench/peers/adapters/onednn_primitive.hpp"

#include <omp.h>

#include <map>

namespace gemm8::peers::onednn {
namespace {

using dnnl::algorithm;
using dnnl::memory;

// These take alpha and beta with gemm8's meaning.
const std::map<gemm8_op, algorithm>& unary_ops() {
  static const std::map<gemm8_op, algorithm> ops = {
      {GEMM8_OP_LEAKY_RELU, algorithm::eltwise_relu},
      {GEMM8_OP_CLIP, algorithm::eltwise_clip},
      {GEMM8_OP_GELU_TANH, algorithm::eltwise_gelu_tanh},
      {GEMM8_OP_GELU_ERF, algorithm::eltwise_gelu_erf},
      {GEMM8_OP_TANH, algorithm::eltwise_tanh},
      {GEMM8_OP_SIGMOID, algorithm::eltwise_logistic},
      {GEMM8_OP_SWISH, algorithm::eltwise_swish},
      {GEMM8_OP_HARDSIGMOID, algorithm::eltwise_hardsigmoid},
      {GEMM8_OP_HARDSWISH, algorithm::eltwise_hardswish},
      {GEMM8_OP_ELU, algorithm::eltwise_elu},
      {GEMM8_OP_EXP, algorithm::eltwise_exp},
      {GEMM8_OP_MISH, algorithm::eltwise_mish},
      {GEMM8_OP_ABS, algorithm::eltwise_abs},
      {GEMM8_OP_SQUARE, algorithm::eltwise_square},
      {GEMM8_OP_SQRT, algorithm::eltwise_sqrt},
      {GEMM8_OP_ROUND, algorithm::eltwise_round},
      {GEMM8_OP_LINEAR, algorithm::eltwise_linear}};
  return ops;
}

const std::map<gemm8_op, algorithm>& binary_ops() {
  static const std::map<gemm8_op, algorithm> ops = {
      {GEMM8_OP_ADD, algorithm::binary_add}, {GEMM8_OP_SUB, algorithm::binary_sub},
      {GEMM8_OP_MUL, algorithm::binary_mul}, {GEMM8_OP_DIV, algorithm::binary_div},
      {GEMM8_OP_MIN, algorithm::binary_min}, {GEMM8_OP_MAX, algorithm::binary_max}};
  return ops;
}

// A bit for each dimension along which the values vary.
int mask_of(const memory::desc& layout) {
  int mask = 0;
  for (int i = 0; i < layout.get_ndims(); ++i) mask |= layout.get_dims()[i] > 1 ? 1 << i : 0;
  return mask;
}

}  // namespace

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

memory::data_type data_type(gemm8_type type, gemm8_type fallback) {
  using Type = memory::data_type;
  static const std::map<gemm8_type, Type> types = {
      {GEMM8_U8, Type::u8},   {GEMM8_S8, Type::s8},     {GEMM8_S32, Type::s32},
      {GEMM8_F32, Type::f32}, {GEMM8_BF16, Type::bf16}, {GEMM8_F16, Type::f16}};
  return types.at(type != 0 ? type : fallback);
}

PrimitiveBuilder::PrimitiveBuilder(Describe describe, int threads)
    : describe_(std::move(describe)), threads_(threads) {
  omp_set_num_threads(threads);  // oneDNN picks its blocks when the primitive is made
  attributes_.set_scratchpad_mode(dnnl::scratchpad_mode::user);
}

void PrimitiveBuilder::bind(int argument, const memory::desc& layout, const void* data) {
  arguments_.emplace_back(argument, memory(layout, engine(), const_cast<void*>(data)));
}

void PrimitiveBuilder::bind_weights(const memory::desc& layout, const void* data,
                                    const memory::desc& wanted) {
  bind(DNNL_ARG_WEIGHTS, layout, data);
  if (layout == wanted) return;
  memory& weights = arguments_.back().second;
  memory packed(wanted, engine());
  dnnl::stream stream(engine());
  dnnl::reorder(weights, packed).execute(stream, weights, packed);
  stream.wait();
  weights = packed;
}

void PrimitiveBuilder::quantize(int argument, const gemm8_operand& scale,
                                const gemm8_operand& zero_point, int vector_mask) {
  for (const gemm8_operand* operand : {&scale, &zero_point}) {
    if (!present(*operand)) continue;
    const memory::desc layout = describe_(*operand);
    const int mask = vector_mask != 0 && mask_of(layout) != 0 ? vector_mask : mask_of(layout);
    memory::dim count = 1;
    for (const memory::dim size : layout.get_dims()) count *= size;
    const auto type = data_type(operand->type, operand == &scale ? GEMM8_F32 : GEMM8_S32);
    require(layout.get_size() == count * memory::data_type_size(layout.get_data_type()),
            "oneDNN needs dense scales and zero points");
    if (operand == &scale) {
      attributes_.set_scales(argument, mask, {}, type);
    } else {
      attributes_.set_zero_points(argument, mask, {}, type);
    }
    bind(argument | (operand == &scale ? DNNL_ARG_ATTR_SCALES : DNNL_ARG_ATTR_ZERO_POINTS),
         {{count}, type, memory::format_tag::a}, operand->data);
  }
}

void PrimitiveBuilder::scale_groups(int argument, const memory::dims& group,
                                    std::span<const float> scales) {
  attributes_.set_scales(argument, 0b11, group);
  bind(argument | DNNL_ARG_ATTR_SCALES,
       {{std::ssize(scales)}, memory::data_type::f32, memory::format_tag::a}, scales.data());
}

void PrimitiveBuilder::decompress_weights() {
  attributes_.set_fpmath_mode(dnnl::fpmath_mode::bf16, true);
}

void PrimitiveBuilder::append(algorithm binary, const gemm8_operand& operand) {
  if (!present(operand)) return;
  const memory::desc layout = describe_(operand);
  bind(DNNL_ARG_ATTR_MULTIPLE_POST_OP(post_ops_.len()) | DNNL_ARG_SRC_1, layout, operand.data);
  post_ops_.append_binary(binary, layout);
}

void PrimitiveBuilder::append(const gemm8_post_op& op) {
  if (unary_ops().contains(op.op)) {
    post_ops_.append_eltwise(unary_ops().at(op.op), op.alpha, op.beta);
  } else if (binary_ops().contains(op.op)) {
    require(!present(op.operand2), "oneDNN cannot scale the operand of a binary post-op");
    append(binary_ops().at(op.op), op.operand);
  } else if (op.op == GEMM8_OP_RELU) {
    post_ops_.append_eltwise(algorithm::eltwise_relu, 0, 0);
  } else if (op.op == GEMM8_OP_SOFTPLUS) {
    post_ops_.append_eltwise(algorithm::eltwise_soft_relu, op.alpha == 0 ? 1 : op.alpha, 0);
  } else if (op.op == GEMM8_OP_SCALE_SHIFT) {
    append(algorithm::binary_mul, op.operand);
    append(algorithm::binary_add, op.operand2);
  } else if (op.op == GEMM8_OP_SUM) {
    const auto zero_point = static_cast<int32_t>(op.beta);
    require(static_cast<float>(zero_point) == op.beta, "oneDNN's sum needs a whole zero point");
    post_ops_.append_sum(op.alpha, zero_point,
                         op.operand.type != 0 ? data_type(op.operand.type) : memory::data_type());
  } else {
    throw Unsupported("the oneDNN adapter lacks this post-op");
  }
}

void PrimitiveBuilder::append(const gemm8_epilogue& epilogue) {
  require(!present(epilogue.offset) && epilogue.accumulate == 0,
          "oneDNN's primitives cannot add integers to the exact sum");
  for (int i = 0; i < epilogue.post_op_count; ++i) append(epilogue.post_ops[i]);
  attributes_.set_post_ops(post_ops_);
  quantize(DNNL_ARG_DST, epilogue.c_scale, epilogue.c_zero_point);
}

Call PrimitiveBuilder::finish(const dnnl::primitive_desc& description) && {
  arguments_.emplace_back(DNNL_ARG_SCRATCHPAD, memory(description.scratchpad_desc(), engine()));
  // The C entry, because the C++ one builds this list from a hash map at each call.
  std::vector<dnnl_exec_arg_t> list;
  list.reserve(arguments_.size());
  for (const auto& [argument, value] : arguments_) list.push_back({argument, value.get()});
  auto run = [primitive = dnnl::primitive(description), stream = dnnl::stream(engine()), list,
              owners = std::move(arguments_), threads = threads_] {
    omp_set_num_threads(threads);
    dnnl::error::wrap_c_api(dnnl_primitive_execute(primitive.get(), stream.get(),
                                                   static_cast<int>(list.size()), list.data()),
                            "oneDNN could not execute its primitive");
  };
  return {run, description.impl_info_str()};
}

}  // namespace gemm8::peers::onednn
