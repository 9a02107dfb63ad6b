#include "bench/peers/adapters/fbgemm.hpp"

#include <fbgemm/Fbgemm.h>
#include <torch/version.h>

#include <algorithm>
#include <array>
#include <vector>

namespace gemm8::peers {
namespace {

using fbgemm::matrix_op_t;
using PackedB = fbgemm::PackBMatrix<int8_t>;
using PackedA = fbgemm::PackAMatrix<uint8_t>;
using PackedAWithSums = fbgemm::PackAWithRowOffset<uint8_t>;
constexpr auto kPerChannel = fbgemm::QuantizationGranularity::OUT_CHANNEL;

void cap_isa(gemm8_isa isa) {
  // It has no kernels for AVX-VNNI or AMX.
  if (isa == GEMM8_ISA_AVX2 || isa == GEMM8_ISA_AVX_VNNI) {
    fbgemm::fbgemmForceIsa(fbgemm::inst_set_t::avx2);
  }
}

const float* floats(const gemm8_operand& operand) {
  return static_cast<const float*>(operand.data);
}

bool is_relu(const gemm8_epilogue& epilogue) {
  return epilogue.post_op_count == 1 && epilogue.post_ops[0].op == GEMM8_OP_RELU;
}

// FBGEMM leaves the threads, and their memory, to its caller.
struct Scratch {
  std::shared_ptr<void> block = allocate(PackedA::packedBufferSize());
  std::shared_ptr<void> row_sums =
      allocate(PackedAWithSums::rowOffsetBufferSize() * sizeof(int32_t));

  [[nodiscard]] uint8_t* a() const { return static_cast<uint8_t*>(block.get()); }
  [[nodiscard]] int32_t* sums() const { return static_cast<int32_t*>(row_sums.get()); }
};

std::shared_ptr<PackedB> pack(const gemm8_matmul_desc& desc) {
  const Strides b = strides_of(desc.b, desc.n);
  return std::make_shared<PackedB>(
      b.column == 1 ? matrix_op_t::NoTranspose : matrix_op_t::Transpose, desc.k, desc.n,
      static_cast<const int8_t*>(desc.b.data), b.column == 1 ? b.row : b.column);
}

std::function<void()> sums_only(const gemm8_matmul_desc& desc, const gemm8_output& c, int threads) {
  const int64_t lda = row_stride_of(desc.a, desc.k);
  const int64_t ldc = row_stride_of(c, desc.n);
  return on_threads(threads, [=, b = pack(desc), scratch = std::vector<Scratch>(threads)](int i) {
    PackedA a(matrix_op_t::NoTranspose, desc.m, desc.k, static_cast<const uint8_t*>(desc.a.data),
              lda, scratch[i].a());
    fbgemm::DoNothing<int32_t, int32_t> nothing;
    auto* out = static_cast<int32_t*>(c.data);
    fbgemm::fbgemmPacked(a, *b, out, out, ldc, fbgemm::memCopy<>(nothing), i, threads);
  });
}

// The sums go where the floats will be, which saves a buffer.
template <bool kRelu>
std::function<void()> to_floats(const gemm8_matmul_desc& desc, int threads) {
  const int64_t lda = row_stride_of(desc.a, desc.k);
  const int64_t ldc = row_stride_of(desc.c, desc.n);
  return on_threads(threads, [=, b = pack(desc), scratch = std::vector<Scratch>(threads),
                              zeros = std::vector<int32_t>(desc.n)](int i) {
    PackedAWithSums a(matrix_op_t::NoTranspose, desc.m, desc.k,
                      static_cast<const uint8_t*>(desc.a.data), lda, scratch[i].a(), 1,
                      scratch[i].sums());
    fbgemm::DoNothing<float, float> nothing;
    const fbgemm::ReQuantizeForFloat<kRelu, kPerChannel> finish(
        nothing, 1, floats(desc.b_scale), 0, zeros.data(), scratch[i].sums(), zeros.data(),
        floats(desc.epilogue.bias), desc.n);
    fbgemm::fbgemmPacked(a, *b, static_cast<float*>(desc.c.data),
                         static_cast<int32_t*>(desc.c.data), ldc, finish, i, threads);
  });
}

Call matmul(const gemm8_matmul_desc& desc, const Options& options) {
  require(is_u8_by_s8(desc), kOnlyU8ByS8);
  require(options.weights != Weights::kAsGiven, "it multiplies packed weights only");
  const int threads = options.threads;
  if (is_bare(desc)) return {sums_only(desc, desc.c, threads), "fbgemmPacked"};
  if (options.fuses) {
    require(is_layer_epilogue(desc.b_scale, desc.epilogue), kOnlyLayerEpilogues);
    require(present(desc.b_scale) && desc.c.type == GEMM8_F32 &&
                (desc.epilogue.post_op_count == 0 || is_relu(desc.epilogue)),
            "the FBGEMM adapter fuses a scale, a bias and relu only, to f32");
    return {
        is_relu(desc.epilogue) ? to_floats<true>(desc, threads) : to_floats<false>(desc, threads),
        "fbgemmPacked, ReQuantizeForFloat"};
  }
  const auto sums = allocate(desc.m * desc.n * sizeof(int32_t));
  const Strides dense{desc.n, 1};
  const auto multiply = sums_only(desc, {sums.get(), GEMM8_S32, dense.row, dense.column}, threads);
  return {followed_by_pass(multiply, sums, dense, desc, threads),
          "fbgemmPacked, gemm8_elementwise"};
}

Call convolution(const gemm8_convolution_desc& d, const Options& options) {
  require(d.input.type == GEMM8_U8 && d.filter_type == GEMM8_S8 && !present(d.input_scale) &&
              !present(d.input_zero_point) && !present(d.filter_zero_point),
          kOnlyU8ByS8);
  require(is_layer_epilogue(d.filter_scale, d.epilogue), kOnlyLayerEpilogues);
  require(present(d.filter_scale) && d.output.type == GEMM8_U8 && is_relu(d.epilogue),
          "the FBGEMM adapter's convolutions end in relu and u8");
  const auto pair = [](int64_t height, int64_t width) {
    return std::array{std::max<int>(height, 1), std::max<int>(width, 1)};
  };
  const fbgemm::conv_param_t<2> shape(
      d.batch, d.in_channels, d.out_channels, pair(d.height, d.width), std::max<int>(d.groups, 1),
      pair(d.kernel_height, d.kernel_width), pair(d.stride_height, d.stride_width),
      {static_cast<int>(d.pad_top), static_cast<int>(d.pad_left), static_cast<int>(d.pad_bottom),
       static_cast<int>(d.pad_right)},
      pair(d.dilation_height, d.dilation_width));
  const auto filter =
      std::make_shared<fbgemm::PackWeightsForConv<2>>(shape, static_cast<const int8_t*>(d.filter));
  const auto sums =
      allocate(d.batch * shape.OUT_DIM[0] * shape.OUT_DIM[1] * d.out_channels * sizeof(int32_t));
  const auto part = [=, zeros = std::vector<int32_t>(d.out_channels)](int i) {
    fbgemm::DoNothing<> nothing;
    // It divides a float bias by its last argument, and adds that before it scales.
    fbgemm::ReQuantizeOutput<true, kPerChannel, float> finish(
        nothing, floats(d.filter_scale), 0, 0, zeros.data(), nullptr, zeros.data(),
        floats(d.epilogue.bias), d.out_channels, shape.G, floats(d.filter_scale));
    fbgemm::fbgemmConv(shape, static_cast<const uint8_t*>(d.input.data), *filter,
                       static_cast<uint8_t*>(d.output.data), static_cast<int32_t*>(sums.get()),
                       finish, i, options.threads);
  };
  return {on_threads(options.threads, part), "fbgemmConv"};
}

}  // namespace
}  // namespace gemm8::peers

const gemm8::peers::Fbgemm gemm8_fbgemm = {"of PyTorch " TORCH_VERSION, gemm8::peers::cap_isa,
                                           gemm8::peers::matmul, gemm8::peers::convolution};
