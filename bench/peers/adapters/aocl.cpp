#include "bench/peers/adapters/aocl.hpp"

#include <cstdlib>
#include <map>
#include <span>
#include <vector>

#include "bench/peers/adapters/aocl_abi.hpp"

namespace gemm8::peers::aocl {
namespace {

constexpr float kZero = 0;
constexpr float kOne = 1;

struct Entries {
  Product* product;
  Pass* pass;
};

Entries entries_for(gemm8_type output) {
  static const std::map<gemm8_type, Entries> entries = {
      {GEMM8_F32, {aocl_gemm_u8s8s32of32, aocl_gemm_eltwise_ops_f32of32}},
      {GEMM8_S32, {aocl_gemm_u8s8s32os32, aocl_gemm_eltwise_ops_f32os32}},
      {GEMM8_S8, {aocl_gemm_u8s8s32os8, aocl_gemm_eltwise_ops_f32os8}},
      {GEMM8_U8, {aocl_gemm_u8s8s32ou8, aocl_gemm_eltwise_ops_f32ou8}}};
  // AOCL brings LLVM's OpenMP, whose workers would spin for 200 ms after each turn.
  setenv("KMP_BLOCKTIME", "2", 0);  // NOLINT(concurrency-mt-unsafe): no call is running
  require(entries.contains(output), "the AOCL adapter lacks this type of output");
  return entries.at(output);
}

// An epilogue in AOCL's form. It points into itself, and into the descriptor's post-ops.
class Chain {
 public:
  Chain(const gemm8_operand& scale, const gemm8_epilogue& epilogue, int64_t n) {
    require(is_layer_epilogue(scale, epilogue), kOnlyLayerEpilogues);
    if (present(scale)) {
      scale_ = {.scale = scale.data, .zero_point = &kZero, .scale_count = n, .zero_point_count = 1};
      bias_ = {.values = epilogue.bias.data};
      steps_ = {Step::scale, Step::bias};
    }
    for (const gemm8_post_op& op : std::span(epilogue.post_ops, epilogue.post_op_count)) add(op, n);
    post_ops_ = {.scales = &scale_,
                 .activations = activations_.data(),
                 .biases = &bias_,
                 .added_matrices = matrices_.data(),
                 .step_count = std::ssize(steps_),
                 .steps = steps_.data(),
                 .activation_count = std::ssize(activations_)};
  }
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;

  [[nodiscard]] const PostOps* get() const { return steps_.empty() ? nullptr : &post_ops_; }

 private:
  void add(const gemm8_post_op& op, int64_t n) {
    static const std::map<int, Function> functions = {{GEMM8_OP_RELU, Function::relu},
                                                      {GEMM8_OP_GELU_TANH, Function::gelu_tanh},
                                                      {GEMM8_OP_CLIP, Function::clip}};
    if (functions.contains(op.op)) {
      activations_.push_back(
          {.alpha = &op.alpha, .beta = &op.beta, .function = functions.at(op.op)});
      steps_.push_back(Step::activation);
      return;
    }
    require(op.op == GEMM8_OP_ADD && op.operand.form == GEMM8_MATRIX &&
                op.operand.type == GEMM8_F32 && !present(op.operand2),
            "the AOCL adapter lacks this post-op");
    matrices_.push_back({op.operand.data, &kOne, 1, row_stride_of(op.operand, n), 0});
    steps_.push_back(Step::matrix_add);
  }

  Scale scale_{};
  Bias bias_{};
  std::vector<Activation> activations_;
  std::vector<Matrix> matrices_;
  std::vector<Step> steps_;
  PostOps post_ops_{};
};

}  // namespace

std::string version() {
  const std::string text = bli_info_get_version_str();  // such as "AOCL-BLAS 5.3.0 Build 20260101"
  const size_t start = text.find(' ') + 1;
  return text.substr(start, text.find(' ', start) - start);
}

Call prepare(const gemm8_matmul_desc& desc, const Options& options) {
  require(is_u8_by_s8(desc), kOnlyU8ByS8);
  Product* product = entries_for(desc.c.type).product;
  const auto chain = std::make_shared<Chain>(desc.b_scale, desc.epilogue, desc.n);
  const int64_t lda = row_stride_of(desc.a, desc.k);
  const int64_t ldc = row_stride_of(desc.c, desc.n);
  const Strides b = strides_of(desc.b, desc.n);
  const char transpose = b.column == 1 ? 'n' : 't';
  const int64_t ldb = b.column == 1 ? b.row : b.column;
  std::shared_ptr<void> packed;
  if (options.weights != Weights::kAsGiven) {
    packed = allocate(aocl_get_reorder_buf_size_u8s8s32os32('r', transpose, 'B', desc.k, desc.n));
    aocl_reorder_u8s8s32os32('r', transpose, 'B', desc.b.data, packed.get(), desc.k, desc.n, ldb);
  }
  auto run = [=] {
    bli_thread_set_num_threads(options.threads);
    product('r', 'n', transpose, desc.m, desc.n, desc.k, 1, desc.a.data, lda, 'n',
            packed ? packed.get() : desc.b.data, ldb, packed ? 'r' : 'n', 0, desc.c.data, ldc,
            chain->get());
  };
  return {run, "aocl_gemm_u8s8s32"};
}

Call prepare(const gemm8_elementwise_desc& desc, const Options& options) {
  require(desc.input.type == GEMM8_F32 && !present(desc.zero_point), "its pass takes floats only");
  Pass* pass = entries_for(desc.output.type).pass;
  const auto chain = std::make_shared<Chain>(desc.scale, desc.epilogue, desc.n);
  const int64_t ld_in = row_stride_of(desc.input, desc.n);
  const int64_t ld_out = row_stride_of(desc.output, desc.n);
  auto run = [=] {
    bli_thread_set_num_threads(options.threads);
    pass('r', 'n', 'n', desc.m, desc.n, desc.input.data, ld_in, desc.output.data, ld_out,
         chain->get());
  };
  return {run, "aocl_gemm_eltwise_ops"};
}

Call prepare(const gemm8_convolution_desc& desc, const Options& options) {
  require(desc.kernel_height * desc.kernel_width == 1 && desc.stride_height <= 1 &&
              desc.stride_width <= 1 && desc.groups <= 1 &&
              desc.pad_top + desc.pad_left + desc.pad_bottom + desc.pad_right == 0,
          "it has no convolution, and runs only those that are a product");
  return prepare(gemm8_matmul_desc{.size = sizeof(gemm8_matmul_desc),
                                   .m = desc.batch * desc.height * desc.width,
                                   .n = desc.out_channels,
                                   .k = desc.in_channels,
                                   .a = desc.input,
                                   .b = {desc.filter, desc.filter_type, 1, desc.in_channels},
                                   .c = desc.output,
                                   .a_scale = desc.input_scale,
                                   .a_zero_point = desc.input_zero_point,
                                   .b_scale = desc.filter_scale,
                                   .b_zero_point = desc.filter_zero_point,
                                   .epilogue = desc.epilogue},
                 options);
}

}  // namespace gemm8::peers::aocl
