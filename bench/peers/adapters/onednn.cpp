#include "bench/peers/adapters/onednn.hpp"

#include <omp.h>

#include <algorithm>
#include <map>
#include <span>
#include <string_view>

#include "bench/peers/adapters/onednn_primitive.hpp"

namespace gemm8::peers::onednn {
namespace {

using dnnl::algorithm;
using dnnl::memory;
using Tag = memory::format_tag;
using Batch = std::span<const int64_t>;

constexpr double kMostForReferenceLoop = 1e8;  // products of bytes; a few seconds

// oneDNN broadcasts a dimension of size 1, where gemm8 does one of stride 0.
template <typename Matrix>
memory::desc layout_of(const Matrix& matrix, int64_t rows, int64_t columns, Strides strides,
                       Batch batch) {
  memory::dims sizes;
  memory::dims steps;
  for (size_t i = 0; i < batch.size(); ++i) {
    steps.push_back(matrix.batch_strides != nullptr ? matrix.batch_strides[i] : 0);
    sizes.push_back(steps.back() != 0 ? batch[i] : 1);
  }
  sizes.insert(sizes.end(), {rows, columns});
  steps.insert(steps.end(), {strides.row, strides.column});
  // An unused stride must still look dense, or the fast implementations decline.
  int64_t extent = 1;
  for (size_t i = sizes.size(); i-- > 0;) {
    if (sizes[i] == 1) steps[i] = extent;
    extent = std::max(extent, sizes[i] * steps[i]);
  }
  return {sizes, data_type(matrix.type), steps};
}

template <typename Matrix>
memory::desc layout_of(const Matrix& matrix, int64_t rows, int64_t columns, Batch batch = {}) {
  return layout_of(matrix, rows, columns, strides_of(matrix, columns), batch);
}

PrimitiveBuilder::Describe against_matrix(int64_t m, int64_t n, Batch batch = {}) {
  return [=](const gemm8_operand& operand) {
    if (operand.form == GEMM8_MATRIX) return layout_of(operand, m, n, batch);
    return layout_of(operand, operand.form == GEMM8_PER_ROW ? m : 1,
                     operand.form == GEMM8_PER_COLUMN ? n : 1, {1, 1}, batch);
  };
}

memory::desc wanted_weights(const memory::desc& given, Weights weights) {
  if (weights == Weights::kAsGiven) return given;
  return {given.get_dims(), given.get_data_type(),
          weights == Weights::kPacked ? Tag::any : Tag::ba};
}

Call build(const gemm8_matmul_desc& desc, const Options& options) {
  require(desc.a.type == GEMM8_U8 || desc.a.type == GEMM8_S8, "oneDNN does not quantize A");
  const Batch batch(desc.batch_dims, desc.batch_rank);
  require(desc.m > 0 && desc.n > 0 && desc.k > 0 && std::ranges::count(batch, 0) == 0,
          "the oneDNN adapter lacks empty products");
  const auto describe = against_matrix(desc.m, desc.n, batch);
  const memory::desc a = layout_of(desc.a, desc.m, desc.k, batch);
  const memory::desc b = layout_of(desc.b, desc.k, desc.n, batch);
  const memory::desc c = layout_of(desc.c, desc.m, desc.n, batch);
  const gemm8_operand& bias = desc.epilogue.bias;
  const memory::desc bias_layout = present(bias) ? describe(bias) : memory::desc();

  PrimitiveBuilder builder(describe, options.threads);
  builder.quantize(DNNL_ARG_SRC, desc.a_scale, desc.a_zero_point);
  builder.quantize(DNNL_ARG_WEIGHTS, desc.b_scale, desc.b_zero_point);
  builder.append(desc.epilogue);
  const dnnl::matmul::primitive_desc description(engine(), a, wanted_weights(b, options.weights),
                                                 bias_layout, c, builder.attributes());
  require(!std::string_view(description.impl_info_str()).starts_with("ref") ||
              static_cast<double>(desc.m) * desc.n * desc.k < kMostForReferenceLoop,
          "oneDNN has only its reference loop for this, which is too slow at this size");
  builder.bind(DNNL_ARG_SRC, a, desc.a.data);
  builder.bind_weights(b, desc.b.data, description.weights_desc());
  if (present(bias)) builder.bind(DNNL_ARG_BIAS, bias_layout, bias.data);
  builder.bind(DNNL_ARG_DST, c, desc.c.data);
  return std::move(builder).finish(description);
}

// One binary primitive takes the first step, and the others ride on it as post-ops.
Call build(const gemm8_elementwise_desc& desc, const Options& options) {
  require(desc.m > 0 && desc.n > 0, "the oneDNN adapter lacks empty passes");
  static constexpr float kOne = 1;
  std::vector<std::pair<algorithm, gemm8_operand>> steps = {
      {algorithm::binary_sub, desc.zero_point},
      {algorithm::binary_mul, desc.scale},
      {algorithm::binary_add, desc.epilogue.bias}};
  if (desc.zero_point.type == 0) steps[0].second.type = GEMM8_S32;
  std::erase_if(steps, [](const auto& step) { return !present(step.second); });
  if (steps.empty()) steps.push_back({algorithm::binary_mul, {&kOne, GEMM8_F32, GEMM8_SCALAR}});

  const auto describe = against_matrix(desc.m, desc.n);
  const memory::desc input = layout_of(desc.input, desc.m, desc.n);
  const memory::desc output = layout_of(desc.output, desc.m, desc.n);
  const auto& [first_op, first_operand] = steps.front();
  PrimitiveBuilder builder(describe, options.threads);
  for (size_t i = 1; i < steps.size(); ++i) builder.append(steps[i].first, steps[i].second);
  builder.append(desc.epilogue);
  const dnnl::binary::primitive_desc description(engine(), first_op, input, describe(first_operand),
                                                 output, builder.attributes());
  builder.bind(DNNL_ARG_SRC_0, input, desc.input.data);
  builder.bind(DNNL_ARG_SRC_1, describe(first_operand), first_operand.data);
  builder.bind(DNNL_ARG_DST, output, desc.output.data);
  return std::move(builder).finish(description);
}

template <typename Matrix>
memory::desc nhwc(const Matrix& matrix, const memory::dims& sizes) {
  const Strides strides = strides_of(matrix, sizes[1]);
  require(strides.row == sizes[1] && strides.column == 1, "oneDNN's convolution needs dense NHWC");
  return {sizes, data_type(matrix.type), Tag::nhwc};
}

Call build(const gemm8_convolution_desc& desc, const Options& options,
           Tag ungrouped_filter = Tag::ohwi) {
  const auto or_one = [](int64_t value) { return value != 0 ? value : 1; };
  const int64_t channels = desc.out_channels;
  const int64_t groups = or_one(desc.groups);
  int64_t height = 0;
  int64_t width = 0;
  throw_on_error(gemm8_convolution_output_size(&desc, &height, &width));
  const memory::desc input =
      nhwc(desc.input, {desc.batch, desc.in_channels, desc.height, desc.width});
  const memory::desc output = nhwc(desc.output, {desc.batch, channels, height, width});
  memory::dims sizes = {channels / groups, desc.in_channels / groups, desc.kernel_height,
                        desc.kernel_width};
  if (groups > 1) sizes.insert(sizes.begin(), groups);
  const memory::desc filter(sizes, data_type(desc.filter_type),
                            groups > 1 ? Tag::gohwi : ungrouped_filter);
  const gemm8_operand& bias = desc.epilogue.bias;
  require(!present(bias) || bias.form == GEMM8_PER_COLUMN, "oneDNN needs a bias per channel");
  const memory::desc bias_layout =
      present(bias) ? memory::desc({channels}, data_type(bias.type), Tag::a) : memory::desc();

  const auto describe = [&](const gemm8_operand& operand) {
    if (operand.form == GEMM8_MATRIX) return nhwc(operand, output.get_dims());
    require(operand.form != GEMM8_PER_ROW, "the oneDNN adapter lacks operands per pixel");
    return memory::desc({1, operand.form == GEMM8_PER_COLUMN ? channels : 1, 1, 1},
                        data_type(operand.type), Tag::nhwc);
  };
  PrimitiveBuilder builder(describe, options.threads);
  builder.quantize(DNNL_ARG_SRC, desc.input_scale, desc.input_zero_point);
  builder.quantize(DNNL_ARG_WEIGHTS, desc.filter_scale, desc.filter_zero_point,
                   groups > 1 ? 0b11 : 0b01);
  builder.append(desc.epilogue);
  const dnnl::convolution_forward::primitive_desc description(
      engine(), dnnl::prop_kind::forward_inference, algorithm::convolution_direct, input,
      wanted_weights(filter, Weights::kPacked), bias_layout, output,
      {or_one(desc.stride_height), or_one(desc.stride_width)},
      {or_one(desc.dilation_height) - 1, or_one(desc.dilation_width) - 1},
      {desc.pad_top, desc.pad_left}, {desc.pad_bottom, desc.pad_right}, builder.attributes());
  builder.bind(DNNL_ARG_SRC, input, desc.input.data);
  builder.bind_weights(filter, desc.filter, description.weights_desc());
  if (present(bias)) builder.bind(DNNL_ARG_BIAS, bias_layout, bias.data);
  builder.bind(DNNL_ARG_DST, output, desc.output.data);
  return std::move(builder).finish(description);
}

template <typename... Arguments>
Call build_or_decline(const Arguments&... arguments) {
  try {
    return build(arguments...);
  } catch (const dnnl::error& error) {
    if (error.status != dnnl_unimplemented && error.status != dnnl_invalid_arguments) throw;
    throw Unsupported("oneDNN has no primitive for this on this CPU");
  }
}

}  // namespace

std::string version() {
  const dnnl_version_t& v = *dnnl_version();
  return std::to_string(v.major) + "." + std::to_string(v.minor) + "." + std::to_string(v.patch);
}

void cap_isa(gemm8_isa isa) {
  static const std::map<gemm8_isa, dnnl::cpu_isa> caps = {
      {GEMM8_ISA_PORTABLE, dnnl::cpu_isa::sse41},
      {GEMM8_ISA_AVX2, dnnl::cpu_isa::avx2},
      {GEMM8_ISA_AVX_VNNI, dnnl::cpu_isa::avx2_vnni},
      {GEMM8_ISA_AVX512_VNNI, dnnl::cpu_isa::avx512_core_bf16},
      {GEMM8_ISA_AMX, dnnl::cpu_isa::avx512_core_amx}};
  if (dnnl::set_max_cpu_isa(caps.at(isa)) != dnnl::status::success) {
    throw Unsupported("oneDNN's ISA can be capped only once in a process");
  }
}

Call prepare(const gemm8_matmul_desc& desc, const Options& options) {
  return build_or_decline(desc, options);
}

Call prepare(const gemm8_elementwise_desc& desc, const Options& options) {
  return build_or_decline(desc, options);
}

Call prepare(const gemm8_convolution_desc& desc, const Options& options) {
  return build_or_decline(desc, options);
}

Call prepare_as_convolution(const gemm8_matmul_desc& desc, const Options& options) {
  const Strides b = strides_of(desc.b, desc.n);
  require(b.row == desc.n && b.column == 1 && desc.batch_rank == 0 &&
              options.weights == Weights::kPacked,
          "a convolution takes one dense matrix of weights, packed beforehand");
  const gemm8_convolution_desc convolution = {.size = sizeof convolution,
                                              .batch = 1,
                                              .height = 1,
                                              .width = desc.m,
                                              .in_channels = desc.k,
                                              .out_channels = desc.n,
                                              .kernel_height = 1,
                                              .kernel_width = 1,
                                              .input = desc.a,
                                              .filter = desc.b.data,
                                              .filter_type = desc.b.type,
                                              .output = desc.c,
                                              .input_scale = desc.a_scale,
                                              .input_zero_point = desc.a_zero_point,
                                              .filter_scale = desc.b_scale,
                                              .filter_zero_point = desc.b_zero_point,
                                              .epilogue = desc.epilogue};
  return build_or_decline(convolution, options, Tag::hwio);
}

Call prepare_gemm(const gemm8_matmul_desc& desc, const Options& options) {
  const Strides a = strides_of(desc.a, desc.k);
  const Strides b = strides_of(desc.b, desc.n);
  const Strides c = strides_of(desc.c, desc.n);
  require(desc.a.type == GEMM8_U8 && desc.b.type == GEMM8_S8 && a.column == 1 &&
              (b.column == 1 || b.row == 1) && c.column == 1 && desc.batch_rank == 0 &&
              is_bare(desc) && !present(desc.a_zero_point) && !present(desc.b_zero_point),
          "dnnl_gemm_u8s8s32 takes a bare row-major u8 x s8 product");
  auto run = [=] {
    const int32_t no_offset = 0;
    omp_set_num_threads(options.threads);
    dnnl::error::wrap_c_api(
        dnnl_gemm_u8s8s32('N', b.column == 1 ? 'N' : 'T', 'F', desc.m, desc.n, desc.k, 1,
                          static_cast<const uint8_t*>(desc.a.data), a.row, 0,
                          static_cast<const int8_t*>(desc.b.data), b.column == 1 ? b.row : b.column,
                          0, 0, static_cast<int32_t*>(desc.c.data), c.row, &no_offset),
        "dnnl_gemm_u8s8s32 failed");
  };
  return {run, "dnnl_gemm_u8s8s32"};
}

}  // namespace gemm8::peers::onednn
