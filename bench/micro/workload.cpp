#include "bench/micro/workload.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <new>

#include "bench/common/gguf_tensor.hpp"
#include "bench/common/random.hpp"
#include "gemm8/gemm8.hpp"

namespace gemm8::bench {
namespace {

constexpr size_t kLine = 64;

size_t size_of(gemm8_type type) { return type == GEMM8_U8 || type == GEMM8_S8 ? 1 : 4; }

template <typename T>
void draw(std::span<T> values, int offset, Fill fill, uint64_t seed) {
  const Key key = Key(seed) / "workload";
  for (size_t i = 0; i < values.size(); ++i) {
    const auto byte = static_cast<int>(position(fill, key.bits(i)) >> 24);
    values[i] = static_cast<T>(byte - 128 + offset);
  }
}

// Spread over about [middle - radius, middle + radius].
Buffer random_floats(int64_t count, double middle, double radius, uint64_t seed) {
  Buffer buffer = random_values(count, GEMM8_F32, Fill::full, seed);
  for (float& value : buffer.as<float>()) value = static_cast<float>(middle + value * radius / 128);
  return buffer;
}

double root_mean_square(gemm8_type type, Fill fill) {
  return std::hypot(128 * std::sqrt(variance_of(fill)), type == GEMM8_U8 ? 128 : 0);
}

double spread_of_sums(const Work& work, int64_t depth) {
  return std::sqrt(depth) * root_mean_square(work.a_type, work.fill) *
         root_mean_square(work.b_type, work.fill);
}

}  // namespace

Buffer::Buffer(size_t size) : size_(size) {
  memory_.reset(std::aligned_alloc(kLine, (size / kLine + 1) * kLine));
  if (!memory_) throw std::bad_alloc();
  std::memset(data(), 1, size);  // zeros might be left to the kernel's one shared page
}

Buffer random_values(int64_t count, gemm8_type type, Fill fill, uint64_t seed) {
  Buffer buffer(count * size_of(type));
  if (type == GEMM8_F32) {
    draw(buffer.as<float>(), 0, fill, seed);
  } else if (type == GEMM8_S32) {
    draw(buffer.as<int32_t>(), 0, fill, seed);
  } else {
    draw(buffer.as<uint8_t>(), type == GEMM8_U8 ? 128 : 0, fill, seed);
  }
  return buffer;
}

Workload::Workload(const Work& work) : work_(work) {
  const bool is_grouped = !work.weights.empty();
  if (is_grouped) grouped_ = gguf_block() != nullptr ? make_gguf_tensor() : make_four_bit_source();
  if (work.kind == Kind::kMatmul) desc_ = is_grouped ? make_grouped_matmul() : make_matmul();
  if (work.kind == Kind::kElementwise) desc_ = make_elementwise();
  if (work.kind == Kind::kConvolution) desc_ = make_convolution();
}

gemm8_matmul_desc Workload::make_matmul() {
  const int64_t lda = work_.k + work_.padding;
  const int64_t ldc = work_.n + work_.padding;
  a_ = random_values(work_.m * lda, work_.a_type, work_.fill, 1);
  b_ = random_values(work_.b_by_columns ? work_.n * lda : work_.k * ldc, work_.b_type, work_.fill,
                     2);
  c_ = Buffer(work_.m * ldc * size_of(work_.c_type));
  operations_ = 2.0 * work_.m * work_.n * work_.k;
  return {
      .size = sizeof(gemm8_matmul_desc),
      .m = work_.m,
      .n = work_.n,
      .k = work_.k,
      .a = {a_.data(), work_.a_type, lda, 1},
      .b = {b_.data(), work_.b_type, work_.b_by_columns ? 1 : ldc, work_.b_by_columns ? lda : 1},
      .c = {c_.data(), work_.c_type, ldc, 1},
      .b_scale = make_scale(spread_of_sums(work_, work_.k)),
      .epilogue = make_epilogue(work_.m)};
}

const ref::GgufBlock* Workload::gguf_block() const {
  const auto found = std::ranges::find(ref::gguf_blocks(), work_.weights, &ref::GgufBlock::type);
  return found != ref::gguf_blocks().end() ? &*found : nullptr;
}

gemm8_matmul_desc Workload::make_grouped_matmul() {
  a_ = random_floats(work_.m * work_.k, 0, 1, 1);
  c_ = Buffer(work_.m * work_.n * sizeof(float));
  operations_ = 2.0 * work_.m * work_.n * work_.k;
  return {.size = sizeof(gemm8_matmul_desc),
          .m = work_.m,
          .n = work_.n,
          .k = work_.k,
          .a = {a_.data(), GEMM8_F32},
          .c = {c_.data(), GEMM8_F32}};
}

gemm8_pack_desc Workload::make_gguf_tensor() {
  constexpr double kTrainedWeights = 0.02;
  const GgufDraw draw(*gguf_block(), work_.fill, kTrainedWeights);
  const size_t row_bytes = draw.row_bytes(work_.k);
  b_ = Buffer(work_.n * row_bytes);
  for (int64_t j = 0; j < work_.n; ++j) {
    draw.draw_row(b_.as().subspan(j * row_bytes, row_bytes), Key(2) / j);
  }
  return {.size = sizeof(gemm8_pack_desc),
          .k = work_.k,
          .n = work_.n,
          .b = {b_.data()},
          .gguf_type = work_.weights.c_str(),
          .gguf_bytes = b_.size()};
}

// With the groups that each usually has. Any bytes are codes.
gemm8_pack_desc Workload::make_four_bit_source() {
  const bool is_nbits = work_.weights == "nbits";
  const int64_t k_group = is_nbits ? 32 : 128;
  const int64_t groups = work_.k / k_group;
  b_ = random_values(work_.k * work_.n / 2, GEMM8_U8, work_.fill, 2);
  scale_ = random_floats(groups * work_.n, 0.01, 0.005, 3);
  const int64_t by_columns = is_nbits ? 1 : 0;
  static constexpr int32_t kMiddle = 8;
  return {.size = sizeof(gemm8_pack_desc),
          .k = work_.k,
          .n = work_.n,
          .b = {b_.data(), GEMM8_U8, by_columns, by_columns * work_.k},
          .scale = {scale_.data(), GEMM8_F32, GEMM8_MATRIX, by_columns, by_columns * groups},
          .zero_point = {&kMiddle, GEMM8_S32, GEMM8_SCALAR},
          .k_group = k_group,
          .bits = 4,
          .code_layout = is_nbits                  ? GEMM8_CODES_DENSE
                         : work_.weights == "gptq" ? GEMM8_CODES_GPTQ
                                                   : GEMM8_CODES_AWQ};
}

gemm8_elementwise_desc Workload::make_elementwise() {
  a_ = random_values(work_.m * work_.n, work_.a_type, work_.fill, 1);
  c_ = Buffer(work_.m * work_.n * size_of(work_.c_type));
  return {.size = sizeof(gemm8_elementwise_desc),
          .m = work_.m,
          .n = work_.n,
          .input = {a_.data(), work_.a_type},
          .output = {c_.data(), work_.c_type},
          .scale = make_scale(root_mean_square(work_.a_type, work_.fill)),
          .epilogue = make_epilogue(work_.m)};
}

gemm8_convolution_desc Workload::make_convolution() {
  const int64_t pad = work_.window / 2;
  const int64_t side = (work_.m + 2 * pad - work_.window) / work_.stride + 1;
  const int64_t depth = work_.window * work_.window * work_.k / work_.groups;
  a_ = random_values(work_.m * work_.m * work_.k, work_.a_type, work_.fill, 1);
  b_ = random_values(work_.n * depth, work_.b_type, work_.fill, 2);
  c_ = Buffer(side * side * work_.n * size_of(work_.c_type));
  operations_ = 2.0 * side * side * work_.n * depth;
  return {.size = sizeof(gemm8_convolution_desc),
          .batch = 1,
          .height = work_.m,
          .width = work_.m,
          .in_channels = work_.k,
          .out_channels = work_.n,
          .groups = work_.groups,
          .kernel_height = work_.window,
          .kernel_width = work_.window,
          .stride_height = work_.stride,
          .stride_width = work_.stride,
          .pad_top = pad,
          .pad_left = pad,
          .pad_bottom = pad,
          .pad_right = pad,
          .input = {a_.data(), work_.a_type},
          .filter = b_.data(),
          .filter_type = work_.b_type,
          .output = {c_.data(), work_.c_type},
          .filter_scale = make_scale(spread_of_sums(work_, depth)),
          .epilogue = make_epilogue(side * side)};
}

// Brings the values to the curved part of gelu, or to most of the range of a byte.
gemm8_operand Workload::make_scale(double spread_of_sums) {
  if (work_.fusion == Fusion::kNone) return {};
  const double scale = (work_.c_type == GEMM8_F32 ? 2 : 60) / spread_of_sums;
  scale_ = random_floats(work_.n, scale, scale / 2, 3);
  return per_column(scale_.as<float>().data());
}

gemm8_epilogue Workload::make_epilogue(int64_t rows) {
  if (work_.fusion == Fusion::kNone) return {};
  bias_ = random_floats(work_.n, 0, 1, 4);
  if (work_.fusion == Fusion::kRelu) post_ops_ = {relu()};
  if (work_.fusion == Fusion::kGeluClip) post_ops_ = {gelu_tanh(), clip(-0.125F, 4)};
  if (work_.fusion == Fusion::kResidual) {
    residual_ = random_floats(rows * work_.n, 0, 2, 5);
    post_ops_ = {add(row_major(residual_.as<float>().data()))};
  }
  return {.bias = per_column(bias_.as<float>().data()),
          .post_ops = post_ops_.data(),
          .post_op_count = static_cast<int32_t>(post_ops_.size())};
}

}  // namespace gemm8::bench
