#include "bench/peers/adapters/onednn_grouped.hpp"

#include <string_view>

#include "bench/peers/adapters/onednn_primitive.hpp"
#include "bench/peers/adapters/plain_blocks.hpp"
#include "ref/oracle.hpp"

namespace gemm8::peers::onednn {
namespace {

using dnnl::memory;
using Tag = memory::format_tag;
using Type = memory::data_type;

constexpr int64_t kBlock = PlainBlocks::kSize;

// What the primitive reads as it runs.
struct Operands {
  std::vector<uint8_t> b;
  std::vector<float> b_scales;
  ref::Quantized a;
};

// oneDNN has no reorder from 4-bit weights by columns to its own layout.
std::vector<uint8_t> by_rows(const std::vector<uint8_t>& columns, int64_t k, int64_t n) {
  std::vector<uint8_t> rows(columns.size());
  for (int64_t first = 0; first < n; first += kBlock) {
    for (int64_t i = 0; i < k; ++i) {
      for (int64_t j = first; j < std::min(first + kBlock, n); ++j) {
        const int64_t from = j * k + i, to = i * n + j;
        rows[to / 2] |= (columns[from / 2] >> from % 2 * 4 & 15) << to % 2 * 4;
      }
    }
  }
  return rows;
}

Call build(const gemm8_matmul_desc& desc, const gemm8_pack_desc& tensor, const Options& options,
           bool quantizes_a) {
  PlainBlocks blocks(tensor, true);
  const int64_t groups = desc.k / kBlock;
  const memory::desc a({desc.m, desc.k}, quantizes_a ? Type::s8 : Type::f32, Tag::ab);
  const memory::desc b({desc.k, desc.n}, blocks.bits == 4 ? Type::s4 : Type::s8, Tag::ba);
  const memory::desc c({desc.m, desc.n}, Type::f32, Tag::ab);
  const auto operands = std::make_shared<Operands>(
      Operands{std::move(blocks.codes), std::vector<float>(blocks.scales.size())});

  PrimitiveBuilder builder({}, options.threads);
  builder.scale_groups(DNNL_ARG_WEIGHTS, {kBlock, 1}, operands->b_scales);
  if (quantizes_a) {
    operands->a = ref::quantize(desc.m * groups, kBlock, {desc.a.data, GEMM8_F32},
                                {GEMM8_RANGE_SYMMETRIC, GEMM8_PER_ROW}, {}, {});
    builder.scale_groups(DNNL_ARG_SRC, {1, kBlock}, operands->a.scales);
  } else {
    builder.decompress_weights();
  }
  const memory::desc any(b.get_dims(), b.get_data_type(), Tag::any);
  const dnnl::matmul::primitive_desc description(
      engine(), a, options.weights == Weights::kPacked ? any : b, c, builder.attributes(), true);
  require(description && !std::string_view(description.impl_info_str()).starts_with("ref"),
          "it has at most a reference loop for these weights");

  for (int64_t j = 0; j < desc.n; ++j) {
    for (int64_t g = 0; g < groups; ++g) {
      operands->b_scales[g * desc.n + j] = blocks.scales[j * groups + g];
    }
  }
  builder.bind(DNNL_ARG_SRC, a, quantizes_a ? operands->a.bytes.data() : desc.a.data);
  const bool turns = blocks.bits == 4 && description.weights_desc() != b;
  if (turns) operands->b = by_rows(operands->b, desc.k, desc.n);
  try {
    builder.bind_weights(turns ? memory::desc(b.get_dims(), Type::s4, Tag::ab) : b,
                         operands->b.data(), description.weights_desc());
  } catch (const dnnl::error&) {
    throw Unsupported("it cannot reorder these weights to its own layout");
  }
  builder.bind(DNNL_ARG_DST, c, desc.c.data);
  const Call call = std::move(builder).finish(description);
  return {[run = call.run, operands] { run(); }, call.method};
}

}  // namespace

Call prepare_quantized(const gemm8_matmul_desc& desc, const gemm8_pack_desc& tensor,
                       const Options& options) {
  return build(desc, tensor, options, true);
}

Call prepare_decompressing(const gemm8_matmul_desc& desc, const gemm8_pack_desc& tensor,
                           const Options& options) {
  return build(desc, tensor, options, false);
}

}  // namespace gemm8::peers::onednn
