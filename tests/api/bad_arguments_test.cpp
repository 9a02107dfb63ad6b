// Each kind of bad argument gets a status and a message that names it, and leaves C untouched.
#include <cmath>

#include "src/epilogue/ops.hpp"
#include "tests/api/valid_calls.hpp"

namespace gemm8::test {
namespace {

// F("words", statement that spoils x [, status])
#define F(words, statement, ...)                   \
  {                                                \
    words, [](auto& x) { statement; }, __VA_ARGS__ \
  }

constexpr int64_t kHuge = int64_t{1} << 62;
constexpr int64_t kTwo[] = {2};
constexpr int64_t kMinusOne[] = {-1};
constexpr int64_t kHugeSizes[] = {2147483647, 2147483647, 2147483647};
constexpr int64_t kStride[] = {16, 16, 16};
constexpr gemm8_operand kScale{kFloats.data(), GEMM8_F32, GEMM8_SCALAR};
constexpr gemm8_operand kZero{kIntegers.data(), GEMM8_S32, GEMM8_SCALAR};

void set_post_op(gemm8_epilogue& epilogue, const gemm8_post_op& op) {
  static gemm8_post_op ops[2];
  ops[0] = relu();
  ops[1] = op;
  epilogue.post_ops = ops;
  epilogue.post_op_count = 2;
}

void set_batch(gemm8_matmul_desc& desc, int32_t rank, const int64_t* dims,
               const int64_t* c_strides) {
  desc.batch_rank = rank;
  desc.batch_dims = dims;
  desc.c.batch_strides = c_strides;
}

void set_float_a(gemm8_matmul_desc& desc, const gemm8_quantization& quantization) {
  desc.a = row_major(kFloats.data());
  desc.a_quantization = quantization;
}

const gemm8_packed* packed(int64_t k, int64_t n) {
  static Packed weights;
  weights = Packed::pack(k, n, {kBytes.data(), GEMM8_S8});
  return weights.get();
}

const Fault<gemm8_epilogue> kEpilogueFaults[] = {
    F("offset.type", x.offset = kScale),
    F("offset.form", x.offset = row_major(kIntegers.data())),
    F("accumulate", x.accumulate = 2),
    F("bias.form", x.bias.data = kFloats.data()),
    F("bias.data", x.bias.form = GEMM8_PER_COLUMN),
    F("bias.type", (x.bias = kScale).type = 7),
    F("bias.row_stride", x.bias = row_major(kFloats.data(), 3)),
    F("bias.k_group", (x.bias = kScale).k_group = 32, GEMM8_UNSUPPORTED),
    F("post_ops", x.post_op_count = 1),
    F("post_op_count", x.post_op_count = -1),
    F("post_op_count", (set_post_op(x, relu()), x.post_op_count = GEMM8_MAX_POST_OPS + 1)),
    F("post_ops[1].op", set_post_op(x, post_op(0))),
    F("post_ops[1].op", set_post_op(x, post_op(detail::kLastPostOp + 1))),
    F("post_ops[1].operand", set_post_op(x, post_op(GEMM8_OP_ADD))),
    F("post_ops[1].operand", set_post_op(x, post_op(GEMM8_OP_PRELU))),
    F("post_ops[1].operand.data", set_post_op(x, mul({nullptr, GEMM8_F32, GEMM8_PER_ROW}))),
    F("post_ops[1].operand2.form", set_post_op(x, scale_shift(kScale, {kFloats.data(), 0, 5}))),
    F("post_ops[1].operand", set_post_op(x, post_op(GEMM8_OP_SUM, {nullptr, GEMM8_U8}))),
    F("post_ops[1]", set_post_op(x, clip(2, 1))),
    F("post_ops[1]", set_post_op(x, clip(NAN, 1))),
    F("c_scale.form", x.c_scale = row_major(kFloats.data())),
    F("c_zero_point.type", x.c_zero_point = kScale),
    F("reserved", x.reserved[3] = 1, GEMM8_UNSUPPORTED),
};

// The epilogue is fine for an s32 C, and these make it a float.
const Fault<gemm8_epilogue> kIntegerOnly[] = {
    F("accumulate", x.accumulate = 1),
    F("c_scale", x.c_scale = kScale),
    F("c_zero_point", x.c_zero_point = kZero),
};

const Fault<gemm8_matmul_desc> kMatmulFaults[] = {
    F("size", x.size = 0),
    F("size", x.size = offsetof(gemm8_matmul_desc, batch_dims)),
    F("n is -1", x.n = -1),
    F("k is -1", x.k = -1),
    F("n is 2147483648", x.n = int64_t{1} << 31),
    F("k is 4611686018427387904", x.k = kHuge),
    F("a.type", x.a.type = 0),
    F("a.type", x.a.type = GEMM8_S32),
    F("b.type", x.b.type = GEMM8_F32),
    F("c.type", x.c.type = 7),
    F("c.type", x.c.type = -1),
    F("a.row_stride is 7", x.a.row_stride = 7),
    F("a.row_stride is -8", x.a.row_stride = -8),
    F("a.col_stride", x.a.col_stride = kHuge),
    F("b.row_stride is 3", x.b.row_stride = 3),
    F("b.col_stride is 7", x.b = col_major(kBytes.data(), 7)),
    F("b.row_stride", x.b.row_stride = kHuge),
    F("c.row_stride is 3", x.c.row_stride = 3),
    F("c.col_stride is -1", x.c.col_stride = -1),
    F("packed_b", x.packed_b = packed(8, 4)),
    F("packed_b", (x.b = {}, x.packed_b = packed(8, 5))),
    F("packed_b", (x.b = {}, x.packed_b = packed(9, 4))),
    F("a_scale.form", x.a_scale = per_column(kFloats.data())),
    F("b_scale.form", x.b_scale = per_row(kFloats.data())),
    F("a_zero_point.form", x.a_zero_point = per_column(kIntegers.data())),
    F("b_zero_point.form", x.b_zero_point = per_row(kIntegers.data())),
    F("a_zero_point.type", x.a_zero_point = kScale),
    F("b_scale.k_group", (x.b_scale = kScale).k_group = 4, GEMM8_UNSUPPORTED),
    F("a_quantization", x.a_quantization = symmetric(GEMM8_PER_ROW)),
    F("a_quantization.range", set_float_a(x, {})),
    F("a_quantization.range", set_float_a(x, {4})),
    F("a_quantization.form", set_float_a(x, symmetric(GEMM8_PER_COLUMN))),
    F("a_quantization.type", set_float_a(x, {GEMM8_RANGE_SYMMETRIC, 0, GEMM8_U8})),
    F("a_quantization.narrow", set_float_a(x, {GEMM8_RANGE_SYMMETRIC, 0, 0, 2})),
    F("a_quantization.range", (set_float_a(x, symmetric(0)), x.a_scale = kScale)),
    F("batch_rank", x.batch_rank = -1),
    F("batch_rank", x.batch_rank = GEMM8_MAX_BATCH_RANK + 1),
};

// What only a call that runs looks at.
const Fault<gemm8_matmul_desc> kMatmulRunFaults[] = {
    F("m is -1", x.m = -1),          F("m is 2147483648", x.m = int64_t{1} << 31),
    F("a.data", x.a.data = nullptr), F("b.data", x.b.data = nullptr),
    F("c.data", x.c.data = nullptr), F("a.row_stride", x.a.row_stride = kHuge),
};

const Fault<gemm8_matmul_desc> kBatchFaults[] = {
    F("batch_dims", set_batch(x, 1, nullptr, kStride)),
    F("batch_dims", set_batch(x, 1, kMinusOne, kStride)),
    F("batch_dims", set_batch(x, 3, kHugeSizes, kStride)),
    F("c.batch_strides", set_batch(x, 1, kTwo, nullptr)),
    F("c.batch_strides", set_batch(x, 1, kTwo, kTwo)),
    F("a.batch_strides", (set_batch(x, 1, kTwo, kStride), x.a.batch_strides = kMinusOne)),
    F("a.batch_strides", (set_batch(x, 1, kTwo, kStride), x.a.batch_strides = &kHuge)),
    F("packed_b",
      (set_batch(x, 1, kTwo, kStride), x.b = {.batch_strides = kTwo}, x.packed_b = packed(8, 4))),
};

const Fault<gemm8_elementwise_desc> kElementwiseFaults[] = {
    F("size", x.size = 8),
    F("m is -1", x.m = -1),
    F("n is", x.n = kHuge),
    F("input.data", x.input.data = nullptr),
    F("output.data", x.output.data = nullptr),
    F("input.type", x.input.type = 0),
    F("output.type", x.output.type = 9),
    F("input.row_stride", x.input.row_stride = 3),
    F("output.row_stride", x.output.row_stride = kHuge),
    F("scale.form", x.scale = row_major(kFloats.data())),
    F("zero_point.type", x.zero_point = kScale),
    F("zero_point", (x.input.type = GEMM8_F32, x.zero_point = kZero)),
    F("offset", (x.input.type = GEMM8_F32, x.epilogue.offset = kZero)),
    F("accumulate", (x.input.type = GEMM8_F32, x.epilogue.accumulate = 1)),
};

constexpr int32_t kOutsideU8 = 256;
const Fault<gemm8_convolution_desc> kConvolutionFaults[] = {
    F("size", x.size = 0),
    F("batch", x.batch = -1),
    F("height", x.height = kHuge),
    F("in_channels", x.in_channels = -2),
    F("groups", x.groups = 3),
    F("groups", x.groups = -1),
    F("kernel_height", x.kernel_height = 0),
    F("kernel_width", x.kernel_width = 4),
    F("stride_width", x.stride_width = -1),
    F("dilation_height", x.dilation_height = -1),
    F("pad_left", x.pad_left = -1),
    F("input.data", x.input.data = nullptr),
    F("kernel_depth", x.depth = 2),
    F("kernel_depth", (x.depth = 2, x.kernel_depth = 3)),
    F("pad_back", (x.depth = x.kernel_depth = 1, x.pad_back = -1)),
    F("padding", x.padding = 3),
    F("padding", (x.padding = GEMM8_PAD_SAME, x.pad_left = 1)),
    F("input.type", x.input.type = GEMM8_S32),
    F("input_quantization", x.input.type = GEMM8_F32),
    F("input_quantization", x.input_quantization.range = GEMM8_RANGE_SYMMETRIC),
    F("packed first", x.filter_type = GEMM8_F32),
    F("propagate_nan", x.propagate_nan = 2),
    F("input_zero_point.form", x.input_zero_point = per_row(kIntegers.data())),
    F("input.col_stride", x.input = col_major(kBytes.data(), 9)),
    F("filter", x.filter = nullptr),
    F("filter_type", x.filter_type = GEMM8_S32),
    F("packed_filter", (x.filter = nullptr, x.packed_filter = packed(9, 4))),
    F("output.data", x.output.data = nullptr),
    F("output.row_stride", x.output.row_stride = 3),
    F("input_scale.form", x.input_scale = per_row(kFloats.data())),
    F("filter_zero_point.form", x.filter_zero_point = per_row(kIntegers.data())),
    F("input_zero_point",
      (x.pad_top = 1, x.input.type = GEMM8_BF16, x.input_scale = scalar(kFloats.data()),
       x.input_zero_point = scalar(&kOutsideU8))),
};

const Fault<gemm8_context> kContextFaults[] = {
    F("size", x.size = 4),
    F("isa", x.isa = 6),
    F("isa", x.isa = -1),
    F("num_threads", x.num_threads = -1),
    F("num_threads", x.num_threads = GEMM8_MAX_THREADS + 1),
    F("l1_bytes", x.l1_bytes = -1),
    F("l2_bytes", x.l2_bytes = -1),
};

gemm8_status as_group(const gemm8_matmul_desc* desc, const gemm8_context* context) {
  const void* a = kBytes.data();
  void* c = desc != nullptr ? desc->c.data : nullptr;
  const gemm8_group groups[] = {{desc, 1, &a, nullptr, nullptr, &c}};
  return gemm8_matmul_groups(groups, 1, context);
}

gemm8_status as_plan(const gemm8_matmul_desc* desc, const gemm8_context* context) {
  gemm8_plan* plan = nullptr;
  gemm8_status status = gemm8_plan_create(desc, context, &plan);
  if (status == GEMM8_OK)
    status = gemm8_plan_run(plan, desc->m, desc->a.data, desc->c.data, context);
  gemm8_plan_destroy(plan);
  return status;
}

template <class Desc, gemm8_status (*kQuery)(const Desc*, const gemm8_context*, size_t*)>
gemm8_status as_size_query(const Desc* desc, const gemm8_context* context) {
  size_t bytes = 0;
  return kQuery(desc, context, &bytes);
}

class BadArguments : public ValidCalls {
 protected:
  template <class Desc>
  using Entry = gemm8_status (*)(const Desc*, const gemm8_context*);

  template <class Structure, size_t kCount, class Call>
  void expect_each(const Fault<Structure> (&faults)[kCount], const Structure& valid, Call call) {
    for (const Fault<Structure>& fault : faults) {
      Structure spoilt = valid;
      fault.spoil(spoilt);
      EXPECT_TRUE(refused(call(spoilt), fault.words, fault.status));
    }
  }

  template <class Desc, size_t kCount>
  void expect_faults(const Fault<Desc> (&faults)[kCount], const Desc& valid, Entry<Desc> entry) {
    expect_each(faults, valid, [&](const Desc& desc) { return entry(&desc, nullptr); });
  }

  // The faults that every entry with a descriptor can have. `output` is the descriptor's C.
  template <class Desc>
  void expect_common_faults(Desc desc, gemm8_output Desc::*output, Entry<Desc> entry) {
    ASSERT_OK(entry(&desc, nullptr));
    c.fill(kUntouched);
    EXPECT_TRUE(refused(entry(nullptr, nullptr), "desc"));
    expect_each(kContextFaults, gemm8_context(Context()),
                [&](const gemm8_context& context) { return entry(&desc, &context); });
    const auto with_epilogue = [&](const gemm8_epilogue& epilogue) {
      desc.epilogue = epilogue;
      return entry(&desc, nullptr);
    };
    expect_each(kEpilogueFaults, {}, with_epilogue);
    (desc.*output).type = GEMM8_F32;
    expect_each(kIntegerOnly, {}, with_epilogue);
  }

  void expect_matmul_faults(Entry<gemm8_matmul_desc> entry) {
    expect_common_faults(matmul(), &gemm8_matmul_desc::c, entry);
    expect_faults(kMatmulFaults, matmul(), entry);
  }
};

TEST_F(BadArguments, ToMatmul) {
  expect_matmul_faults(gemm8_matmul);
  expect_faults(kMatmulRunFaults, matmul(), gemm8_matmul);
  expect_faults(kBatchFaults, matmul(), gemm8_matmul);
}

TEST_F(BadArguments, ToAGroup) { expect_matmul_faults(as_group); }

TEST_F(BadArguments, ToAPlan) {
  expect_matmul_faults(as_plan);
  expect_faults(kMatmulRunFaults, matmul(), as_plan);
}

TEST_F(BadArguments, ToTheElementwisePass) {
  expect_common_faults(elementwise(), &gemm8_elementwise_desc::output, gemm8_elementwise);
  expect_faults(kElementwiseFaults, elementwise(), gemm8_elementwise);
}

TEST_F(BadArguments, ToConvolution) {
  expect_common_faults(convolution(), &gemm8_convolution_desc::output, gemm8_convolution);
  expect_faults(kConvolutionFaults, convolution(), gemm8_convolution);
}

TEST_F(BadArguments, ToTheSizeQueries) {
  expect_faults(kMatmulFaults, matmul(),
                as_size_query<gemm8_matmul_desc, gemm8_matmul_workspace_size>);
  expect_common_faults(elementwise(), &gemm8_elementwise_desc::output,
                       as_size_query<gemm8_elementwise_desc, gemm8_elementwise_workspace_size>);
  expect_common_faults(convolution(), &gemm8_convolution_desc::output,
                       as_size_query<gemm8_convolution_desc, gemm8_convolution_workspace_size>);
  const gemm8_matmul_desc desc = matmul();
  EXPECT_TRUE(refused(gemm8_matmul_workspace_size(&desc, nullptr, nullptr), "bytes"));
}

struct GemmArguments {
  gemm8_layout layout = GEMM8_ROW_MAJOR;
  gemm8_transpose trans_a = GEMM8_NO_TRANS, trans_b = GEMM8_NO_TRANS;
  int64_t m = 4, n = 5, k = 8, lda = 8, ldb = 5, ldc = 5;
  gemm8_type a_type = GEMM8_U8, b_type = GEMM8_S8;
  const void *a = kBytes.data(), *b = kBytes.data();
  int32_t* c;
};

TEST_F(BadArguments, ToTheOneLineCall) {
  const Fault<GemmArguments> faults[] = {
      F("layout", x.layout = 2),
      F("trans_a", x.trans_a = 2),
      F("trans_b", x.trans_b = -1),
      F("m is -1", x.m = -1),
      F("n is -1", x.n = -1),
      F("k is", x.k = kHuge),
      F("a_type", x.a_type = GEMM8_F32),
      F("b_type", x.b_type = 0),
      F("a.data is NULL", x.a = nullptr),
      F("b.data is NULL", x.b = nullptr),
      F("c.data is NULL", x.c = nullptr),
      F("lda", x.lda = 7),
      F("lda", x.lda = 0),
      F("lda", x.lda = kHuge),
      F("ldb", x.ldb = 4),
      F("ldb", x.trans_b = GEMM8_TRANS),
      F("ldb", x.layout = GEMM8_COL_MAJOR),
      F("ldc", x.ldc = -5),
  };
  expect_each(faults, {.c = c.data()}, [](const GemmArguments& x) {
    return gemm8_gemm(x.layout, x.trans_a, x.trans_b, x.m, x.n, x.k, x.a_type, x.a, x.lda, 0,
                      x.b_type, x.b, x.ldb, 0, x.c, x.ldc);
  });
}

TEST_F(BadArguments, InALaterGroupLeaveTheEarlierOnesUntouched) {
  const gemm8_matmul_desc desc = matmul();
  const void* const a[] = {kBytes.data(), kBytes.data()};
  void* const outputs[] = {&c[0], &c[16], &c[32]};
  static const void* const kSecondIsNull[] = {kBytes.data(), nullptr};
  const Fault<gemm8_group> faults[] = {
      F("desc", x.desc = nullptr),
      F("count", x.count = -1),
      F("a", x.a = nullptr),
      F("c", x.c = nullptr),
      F("a.data", x.a = kSecondIsNull),
      F("b.data", x.b = kSecondIsNull),
      F("reserved", x.reserved[1] = x.a, GEMM8_UNSUPPORTED),
  };
  expect_each(faults, {&desc, 2, a, nullptr, nullptr, &outputs[1]}, [&](const gemm8_group& group) {
    const gemm8_group groups[] = {{&desc, 1, a, nullptr, nullptr, outputs}, group};
    return gemm8_matmul_groups(groups, 2, nullptr);
  });
  EXPECT_TRUE(refused(gemm8_matmul_groups(nullptr, 1, nullptr), "groups"));
  EXPECT_TRUE(refused(gemm8_matmul_groups(nullptr, -1, nullptr), "group_count"));
}

TEST_F(BadArguments, ToARunOfAPlan) {
  const gemm8_matmul_desc desc = matmul();
  Matmul same;
  static_cast<gemm8_matmul_desc&>(same) = desc;
  const Plan plan(same);
  size_t bytes = 0;
  EXPECT_TRUE(refused(gemm8_plan_create(&desc, nullptr, nullptr), "plan"));
  EXPECT_TRUE(refused(gemm8_plan_run(nullptr, 4, desc.a.data, desc.c.data, nullptr), "plan"));
  EXPECT_TRUE(refused(gemm8_plan_run_desc(plan.get(), nullptr, nullptr), "desc"));
  EXPECT_TRUE(refused(gemm8_plan_workspace_size(plan.get(), -1, &bytes), "max_m"));
  const auto run = [&](const gemm8_matmul_desc& other) {
    return gemm8_plan_run_desc(plan.get(), &other, nullptr);
  };
  const Fault<gemm8_matmul_desc> differences[] = {
      F("plan", x.n = 3),
      F("plan", x.k = 4),
      F("plan", x.a.type = GEMM8_S8),
      F("plan", x.c.type = GEMM8_F32),
      F("plan", x.b_scale = kScale),
      F("plan", set_post_op(x.epilogue, relu())),
  };
  expect_each(differences, desc, run);
  expect_each(kMatmulRunFaults, desc, run);
}

TEST_F(BadArguments, FromALaterHeaderAreTakenOnlyIfTheNewFieldsAreZero) {
  struct {
    gemm8_matmul_desc desc;
    int64_t new_field;
  } later{matmul(), 1};
  later.desc.size = sizeof later;
  EXPECT_TRUE(refused(gemm8_matmul(&later.desc, nullptr), "later version", GEMM8_UNSUPPORTED));
  later.new_field = 0;
  EXPECT_OK(gemm8_matmul(&later.desc, nullptr));
}

TEST_F(BadArguments, AnIsaThatIsRuledOutIsNotReplacedInSilence) {
  const gemm8_matmul_desc desc = matmul();
  const gemm8_isa cap = gemm8_get_isa();
  ASSERT_OK(gemm8_set_max_isa(GEMM8_ISA_PORTABLE));
  Context context;
  context.isa = GEMM8_ISA_AVX2;
  EXPECT_TRUE(refused(gemm8_matmul(&desc, &context), "avx2", GEMM8_UNSUPPORTED));
  ASSERT_OK(gemm8_set_max_isa(cap));
}

}  // namespace
}  // namespace gemm8::test
