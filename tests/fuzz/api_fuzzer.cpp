// Products, passes and convolutions from the fuzzer's bytes. A valid descriptor must satisfy the
// oracle and give the portable kernel's bytes by any route. With one field spoiled, it must be
// refused with the output untouched, or else give those same bytes because the field is unused.
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "gemm8/gemm8.hpp"
#include "ref/oracle.hpp"
#include "src/epilogue/ops.hpp"
#include "tests/fuzz/operands.hpp"

namespace gemm8::test {
namespace {

using Bytes = std::vector<std::byte>;
using PostOps = gemm8_post_op[GEMM8_MAX_POST_OPS];

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "%s (the latest error: %s)\n", what, gemm8_last_error());
  std::abort();
}

void set_dimension(Operands& in, int64_t& dimension, int most) {
  dimension = in.between(0, in.one_in(4) ? most : std::min(most, 20));
  in.may_spoil(dimension);
}

void set_epilogue(Operands& in, gemm8_epilogue& epilogue, PostOps& post_ops, int64_t m, int64_t n,
                  bool has_exact_sum, gemm8_type c_type) {
  const auto vectors =
      std::initializer_list<gemm8_form>{GEMM8_SCALAR, GEMM8_PER_ROW, GEMM8_PER_COLUMN};
  const auto any = std::initializer_list<gemm8_form>{GEMM8_SCALAR, GEMM8_PER_ROW, GEMM8_PER_COLUMN,
                                                     GEMM8_MATRIX};
  if (has_exact_sum) in.set_operand(epilogue.offset, true, m, n, vectors);
  epilogue.accumulate = has_exact_sum && c_type == GEMM8_S32 && in.one_in(2) ? 1 : 0;
  in.set_operand(epilogue.bias, false, m, n, any);
  if (is_integer(c_type)) {
    in.set_operand(epilogue.c_scale, false, m, n, vectors);
    in.set_operand(epilogue.c_zero_point, true, m, n, vectors);
  }
  epilogue.post_ops = post_ops;
  epilogue.post_op_count = in.between(0, in.one_in(8) ? GEMM8_MAX_POST_OPS : 3);
  for (gemm8_post_op& step : std::span(post_ops, epilogue.post_op_count)) {
    step = post_op(in.between(1, detail::kLastPostOp), in.parameter());
    step.beta = in.parameter();
    if (step.op == GEMM8_OP_CLIP && step.alpha > step.beta) std::swap(step.alpha, step.beta);
    const bool has_two = step.op >= GEMM8_OP_SCALE_SHIFT && step.op <= GEMM8_OP_MAX;
    if (has_two || step.op == GEMM8_OP_PRELU) {
      in.set_operand(step.operand, false, m, n, any, step.op != GEMM8_OP_SCALE_SHIFT);
    }
    if (has_two) in.set_operand(step.operand2, false, m, n, any);
    in.may_spoil(step.op);
  }
  in.may_spoil(epilogue.post_op_count);
  in.may_spoil(epilogue.accumulate);
  in.may_spoil(epilogue.reserved[3]);
}

Context make_context(Operands& in) {
  Context context;
  const gemm8_isa isa = in.between(GEMM8_ISA_AUTO, GEMM8_ISA_AMX);
  if (gemm8_isa_obstacle(isa) == nullptr) context.isa = isa;
  context.num_threads = in.between(1, 9);
  context.parallel_for = [](void*, int32_t count, void (*task)(void*, int32_t), void* data) {
    while (count-- > 0) task(data, count);
  };
  context.l1_bytes = in.pick({0, 1, 2048, 1 << 30});
  context.l2_bytes = in.pick({0, 1, 16384, 1 << 30});
  return context;
}

// Checks one descriptor, whose output lies in `output`.
template <class Desc, auto kRun, auto kWorkspaceSize>
class Trial {
 public:
  Trial(Operands& in, Desc& desc, std::span<std::byte> output)
      : in_(in), desc_(desc), output_(output), before_(output.begin(), output.end()) {
    const gemm8_context portable{
        .size = sizeof portable, .isa = GEMM8_ISA_PORTABLE, .num_threads = 1};
    require(kRun(&desc, &portable) == GEMM8_OK, "a valid call was refused");
    const ref::Verdict verdict = ref::Oracle().check(desc, before_.data());
    if (const auto& wrong = verdict.first_wrong) {
      std::fprintf(stderr, "(%ld, %ld) is %.9g, not in [%.9g, %.9g]\n", wrong->row, wrong->column,
                   wrong->got, wrong->low, wrong->high);
    }
    require(verdict.passed(), "the oracle disagrees");
    expected_.assign(output.begin(), output.end());
    run_in_context();
  }

  // `route` is another way to make the same call.
  void expect_the_same(const std::function<gemm8_status(const gemm8_context&)>& route) {
    std::ranges::copy(before_, output_.begin());
    require(route(make_context(in_)) == GEMM8_OK, "a valid call was refused");
    require(std::ranges::equal(output_, expected_), "the bytes differ from the portable kernel's");
  }

  void run_in_context() {
    expect_the_same([&](gemm8_context context) {
      if (in_.one_in(2)) {
        throw_on_error(kWorkspaceSize(&desc_, &context, &context.workspace_size));
        context.workspace = in_.memory(context.workspace_size);
        std::fill_n(static_cast<uint8_t*>(context.workspace), context.workspace_size, 0x55);
      }
      return kRun(&desc_, &context);
    });
  }

  void run_spoiled() {
    in_.may_spoil(desc_.size);
    in_.spoil_one();
    std::ranges::copy(before_, output_.begin());
    const gemm8_status status = kRun(&desc_, nullptr);
    require(status <= GEMM8_UNSUPPORTED, "a bad argument gave another kind of error");
    require(std::ranges::equal(output_, status == GEMM8_OK ? expected_ : before_),
            "a spoiled call left wrong bytes");
  }

 private:
  Operands& in_;
  Desc& desc_;
  std::span<std::byte> output_;
  Bytes before_;
  Bytes expected_;
};

void fuzz_matmul(Operands& in) {
  Sized<gemm8_matmul_desc> desc;
  PostOps post_ops;
  set_dimension(in, desc.m, 70);
  set_dimension(in, desc.n, 140);
  set_dimension(in, desc.k, 255);
  while (in.batch.size() < 3 && in.one_in(5)) in.batch.push_back(in.between(0, 3));
  desc.batch_rank = static_cast<int32_t>(in.batch.size());
  desc.batch_dims = in.batch.data();
  in.may_spoil(desc.batch_rank);
  const int64_t m = desc.m;
  const int64_t n = desc.n;

  const bool is_float = in.one_in(4);
  in.set_matrix(desc.a, is_float ? in.between(GEMM8_F32, GEMM8_F16) : in.byte_type(), m, desc.k);
  in.set_matrix(desc.b, in.byte_type(), desc.k, n);
  const std::span<std::byte> output = in.set_matrix(desc.c, in.any_type(), m, n);
  gemm8_quantization& how = desc.a_quantization;
  if (is_float) how = {.range = in.between(0, GEMM8_RANGE_ASYMMETRIC), .narrow = in.between(0, 1)};
  in.may_spoil(how.range);
  if (how.range != GEMM8_RANGE_GIVEN) {
    how.form = in.between(0, GEMM8_PER_ROW);
  } else {
    if (is_float) how.type = in.byte_type();
    in.set_operand(desc.a_scale, false, m, n, {GEMM8_SCALAR, GEMM8_PER_ROW}, is_float);
    in.set_operand(desc.a_zero_point, true, m, n, {GEMM8_SCALAR, GEMM8_PER_ROW});
  }
  in.set_operand(desc.b_scale, false, m, n, {GEMM8_SCALAR, GEMM8_PER_COLUMN});
  in.set_operand(desc.b_zero_point, true, m, n, {GEMM8_SCALAR, GEMM8_PER_COLUMN});
  set_epilogue(in, desc.epilogue, post_ops, m, n, true, desc.c.type);

  Trial<gemm8_matmul_desc, gemm8_matmul, gemm8_matmul_workspace_size> trial(in, desc, output);
  if (in.batch.empty() && in.one_in(2)) {
    trial.expect_the_same([&](const gemm8_context& context) {
      gemm8_matmul_desc other = desc;
      const Packed packed =
          Packed::pack(desc.k, n, std::exchange(other.b, {}), std::exchange(other.b_scale, {}),
                       std::exchange(other.b_zero_point, {}));
      other.packed_b = packed.get();
      return gemm8_matmul(&other, &context);
    });
  }
  if (in.one_in(4)) {
    trial.expect_the_same([&](const gemm8_context& context) {
      gemm8_plan* plan = nullptr;
      gemm8_status status = gemm8_plan_create(&desc, &context, &plan);
      if (status == GEMM8_OK) status = gemm8_plan_run_desc(plan, &desc, &context);
      gemm8_plan_destroy(plan);
      return status;
    });
  }
  trial.run_spoiled();
}

void fuzz_elementwise(Operands& in) {
  Sized<gemm8_elementwise_desc> desc;
  PostOps post_ops;
  set_dimension(in, desc.m, 70);
  set_dimension(in, desc.n, 255);
  const auto vectors =
      std::initializer_list<gemm8_form>{GEMM8_SCALAR, GEMM8_PER_ROW, GEMM8_PER_COLUMN};
  in.set_matrix(desc.input, in.any_type(), desc.m, desc.n);
  const std::span<std::byte> output = in.set_matrix(desc.output, in.any_type(), desc.m, desc.n);
  const bool is_exact = is_integer(desc.input.type);
  in.set_operand(desc.scale, false, desc.m, desc.n, vectors);
  if (is_exact) in.set_operand(desc.zero_point, true, desc.m, desc.n, vectors);
  set_epilogue(in, desc.epilogue, post_ops, desc.m, desc.n, is_exact, desc.output.type);
  Trial<gemm8_elementwise_desc, gemm8_elementwise, gemm8_elementwise_workspace_size>(in, desc,
                                                                                     output)
      .run_spoiled();
}

void fuzz_convolution(Operands& in) {
  Sized<gemm8_convolution_desc> desc;
  PostOps post_ops;
  const auto set = [&](std::initializer_list<int64_t*> fields, int least, int most) {
    for (int64_t* field : fields) in.may_spoil(*field = in.between(least, most));
  };
  const bool is_depthwise = in.one_in(3);
  set({&desc.batch}, 0, 2);
  set({&desc.height, &desc.width}, 1, 12);
  set({&desc.groups}, 1, is_depthwise ? 70 : 3);
  set({&desc.in_channels}, 1, is_depthwise ? 1 : 20);
  set({&desc.out_channels}, 1, is_depthwise ? 2 : 35);
  set({&desc.kernel_height, &desc.kernel_width}, 1, 4);
  set({&desc.stride_height, &desc.stride_width, &desc.dilation_height, &desc.dilation_width}, 0, 3);
  set({&desc.pad_top, &desc.pad_left, &desc.pad_bottom, &desc.pad_right}, 0, 3);
  const int64_t patch = desc.kernel_height * desc.kernel_width * desc.in_channels;
  desc.in_channels *= desc.groups;
  const int64_t n = desc.out_channels *= desc.groups;
  int64_t height = 0;
  int64_t width = 0;
  if (gemm8_convolution_output_size(&desc, &height, &width) != GEMM8_OK) return;
  const int64_t m = desc.batch * height * width;

  in.set_matrix(desc.input, in.byte_type(), desc.batch * desc.height * desc.width, desc.in_channels,
                true);
  gemm8_matrix filter{};
  in.set_matrix(filter, in.byte_type(), 1, n * patch, true);
  desc.filter = filter.data;
  in.may_spoil(desc.filter_type = filter.type);
  const std::span<std::byte> output = in.set_matrix(desc.output, in.any_type(), m, n);
  const int32_t zero_point = least_of(desc.input.type) + in.between(0, 255);
  if (in.one_in(2)) desc.input_zero_point = scalar(&zero_point);
  in.set_operand(desc.input_scale, false, m, n, {GEMM8_SCALAR});
  in.set_operand(desc.filter_scale, false, m, n, {GEMM8_SCALAR, GEMM8_PER_COLUMN});
  in.set_operand(desc.filter_zero_point, true, m, n, {GEMM8_SCALAR, GEMM8_PER_COLUMN});
  set_epilogue(in, desc.epilogue, post_ops, m, n, true, desc.output.type);

  Trial<gemm8_convolution_desc, gemm8_convolution, gemm8_convolution_workspace_size> trial(in, desc,
                                                                                           output);
  if (in.one_in(2)) {
    trial.expect_the_same([&](const gemm8_context& context) {
      const Packed packed = Packed::filter(desc);
      gemm8_convolution_desc other = desc;
      other.filter = nullptr;
      other.filter_scale = other.filter_zero_point = {};
      other.packed_filter = packed.get();
      return gemm8_convolution(&other, &context);
    });
  }
  trial.run_spoiled();
}

}  // namespace
}  // namespace gemm8::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace test = gemm8::test;
  test::Operands in({data, size});
  in.pick({test::fuzz_matmul, test::fuzz_matmul, test::fuzz_elementwise, test::fuzz_convolution})(
      in);
  return 0;
}
