#include "tests/guest/calls.hpp"

#include <algorithm>

#include "tests/support/effort.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {
namespace {

constexpr int64_t kBatch = 2;
constexpr int64_t kImageWidth = 8;

// Enough values for any kind of call of a shape.
struct Data {
  Data(int64_t m, int64_t n, int64_t k) : a_stride(m * k), c_stride(m * n) {
    Random random((m * 4099 + n) * 4099 + k);
    a = random.bytes<uint8_t>((m + kImageWidth) * (n + k));
    b = random.bytes<int8_t>(n * (k + 9));
    for (int64_t i = 0; i < kBatch * m * std::max(n, k); ++i) reals.push_back(random.real(-3, 3));
    for (int64_t j = 0; j < n; ++j) scales.push_back(random.real(1e-6F, 3e-5F));
    // Flush-to-zero would show in this column.
    scales[0] = 0x1p-149F;
  }

  std::vector<uint8_t> a;
  std::vector<int8_t> b;
  std::vector<float> reals;
  std::vector<float> scales;
  int32_t zero_point = 3;
  float c_scale = 0.03F;
  int64_t a_stride;
  int64_t c_stride;
  gemm8_post_op post_ops[2] = {gelu_tanh(), clip(-0.1F, 2.5F)};
  Packed packed;
  Plan plan;
};

template <class Desc>
void bind(Call& call, const Desc& desc, gemm8_output Desc::*output,
          gemm8_status (*run)(const Desc*, const gemm8_context*),
          gemm8_status (*workspace_size)(const Desc*, const gemm8_context*, size_t*)) {
  call.run = [=](void* result, const gemm8_context* context) {
    Desc whole = desc;
    (whole.*output).data = result;
    return run(&whole, context);
  };
  call.workspace_size = [=](const gemm8_context* context, size_t* bytes) {
    return workspace_size(&desc, context, bytes);
  };
}

Matmul describe_product(Kind kind, int64_t m, int64_t n, int64_t k, Data& data) {
  Matmul desc(m, n, k, row_major(data.a.data()), row_major(data.b.data()), {nullptr, GEMM8_F32});
  if (kind == Kind::plain || kind == Kind::wide) {
    if (kind == Kind::wide) data.zero_point = 1 << 24;
    desc.a_zero_point = desc.b_zero_point = scalar(&data.zero_point);
    if (kind == Kind::plain) desc.c.type = GEMM8_S32;
    return desc;
  }
  desc.b_scale = per_column(data.scales.data());
  desc.epilogue = {.post_ops = data.post_ops, .post_op_count = 2};
  if (kind == Kind::column_major) {
    data.post_ops[1] = add(col_major(data.reals.data(), m));
    desc.a = col_major(data.a.data(), m);
    desc.c = {nullptr, GEMM8_BF16, 1, m};
  } else if (kind == Kind::batched) {
    desc.a = row_major(data.reals.data(), 0, &data.a_stride);
    desc.a_quantization = symmetric(GEMM8_SCALAR);
    desc.c.batch_strides = &data.c_stride;
    desc.batch_rank = 1;
    desc.batch_dims = &kBatch;
  } else {
    data.packed = Packed::pack(k, n, std::exchange(desc.b, {}));
    desc.packed_b = data.packed.get();
  }
  if (kind == Kind::float_input) {
    desc.a = row_major(data.reals.data());
    desc.a_quantization = asymmetric(GEMM8_PER_ROW);
  } else if (kind == Kind::planned) {
    desc.c.type = GEMM8_S8;
    desc.epilogue.c_scale = scalar(&data.c_scale);
  }
  return desc;
}

// 3 x 3, with about m pixels, n output channels and k values to a patch.
gemm8_convolution_desc describe_convolution(bool is_depthwise, int64_t m, int64_t n, int64_t k,
                                            const Data& data) {
  return {.size = sizeof(gemm8_convolution_desc),
          .batch = 1,
          .height = m / kImageWidth + 1,
          .width = kImageWidth,
          .in_channels = is_depthwise ? n : k / 9 + 1,
          .out_channels = n,
          .groups = is_depthwise ? n : 1,
          .kernel_height = 3,
          .kernel_width = 3,
          .pad_top = 1,
          .pad_left = 1,
          .pad_bottom = 1,
          .pad_right = 1,
          .input = row_major(data.a.data()),
          .filter = data.b.data(),
          .filter_type = GEMM8_S8,
          .output = {nullptr, GEMM8_F32},
          .input_zero_point = scalar(&data.zero_point),
          .filter_scale = per_column(data.scales.data()),
          .epilogue = {.post_ops = data.post_ops, .post_op_count = 2}};
}

}  // namespace

Call make_call(Kind kind, int64_t m, int64_t n, int64_t k, const gemm8_context& context) {
  const auto data = std::make_shared<Data>(m, n, k);
  Call call{.name = "kind " + std::to_string(static_cast<int>(kind)) + ", " + std::to_string(m) +
                    " x " + std::to_string(n) + " x " + std::to_string(k),
            .data = data};
  Matmul product;
  if (kind == Kind::elementwise) {
    Elementwise desc(m, n, row_major(data->reals.data()), {nullptr, GEMM8_F16});
    desc.epilogue = {.post_ops = data->post_ops, .post_op_count = 2};
    bind(call, desc.c_desc(), &gemm8_elementwise_desc::output, gemm8_elementwise,
         gemm8_elementwise_workspace_size);
    call.output_bytes = m * n * size_of(desc.output.type);
  } else if (kind == Kind::convolution || kind == Kind::depthwise) {
    const auto desc = describe_convolution(kind == Kind::depthwise, m, n, k, *data);
    bind(call, desc, &gemm8_convolution_desc::output, gemm8_convolution,
         gemm8_convolution_workspace_size);
    call.output_bytes = desc.height * desc.width * n * sizeof(float);
  } else {
    product = describe_product(kind, m, n, k, *data);
    bind(call, product.c_desc(), &gemm8_matmul_desc::c, gemm8_matmul, gemm8_matmul_workspace_size);
    call.output_bytes = (kind == Kind::batched ? kBatch : 1) * m * n * size_of(product.c.type);
  }

  const gemm8_context portable{
      .size = sizeof portable, .isa = GEMM8_ISA_PORTABLE, .num_threads = 1};
  call.expected = call.blank_output();
  throw_on_error(call.run(call.expected.data(), &portable));

  if (kind == Kind::planned) {
    data->plan = Plan(product, context);
    call.run = [plan = data->plan.get(), m, a = data->a.data()](void* c, const gemm8_context* how) {
      return gemm8_plan_run(plan, m, a, c, how);
    };
    call.workspace_size = [plan = data->plan.get(), m](const gemm8_context*, size_t* bytes) {
      return gemm8_plan_workspace_size(plan, m, bytes);
    };
  }
  return call;
}

std::string Call::fault(const gemm8_context& context) const {
  Bytes output = blank_output();
  if (run(output.data(), &context) != GEMM8_OK) return name + ": " + gemm8_last_error();
  return output == expected ? "" : name + ": wrong bytes";
}

std::vector<Call> assorted_calls(const gemm8_context& context) {
  std::vector<Call> calls;
  for (int index = 0; index < kKindCount; ++index) {
    const auto kind = static_cast<Kind>(index);
    const bool is_small = effort.is_least() || kind == Kind::wide;
    calls.push_back(make_call(kind, 3, 37, 70, context));
    calls.push_back(
        make_call(kind, is_small ? 35 : 131, is_small ? 70 : 211, is_small ? 70 : 333, context));
  }
  return calls;
}

std::string first_fault(const std::vector<Call>& calls, const gemm8_context& context) {
  for (const Call& call : calls) {
    std::string fault = call.fault(context);
    if (!fault.empty()) return fault;
  }
  return "";
}

}  // namespace gemm8::test
