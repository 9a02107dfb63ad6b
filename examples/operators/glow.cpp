// Glow's quantized operators on gemm8, each checked against its own formula. The results are the
// same, except that a product's exact tie goes to the even integer and not away from zero.
#include <algorithm>
#include <cmath>
#include <gemm8/gemm8.hpp>

#include "checks.hpp"

namespace {

using gemm8::per_column;
using gemm8::row_major;
using gemm8::scalar;
using Bytes = std::vector<int8_t>;
using Floats = std::vector<float>;
using Integers = std::vector<int32_t>;

constexpr int64_t kM = 21, kN = 36, kK = 30;

// real = scale * (q - offset)
struct Type {
  float scale;
  int32_t offset;
};
constexpr Type kInput{0.0625F, -7}, kOutput{0.5F, 3};

// Weights with a scale and an offset for each output, or with the same for all.
struct Weights {
  Bytes values = random_values<int8_t>(2 * kK * kN, -128, 127);
  Floats scales = random_values<float>(kN, 0.004, 0.02);
  Integers offsets = random_values<int32_t>(kN, -9, 9);
  // What Glow works out for each output, and a back end keeps.
  Floats multipliers;
  Integers bias;

  explicit Weights(bool per_output) {
    scales[0] = 1.0F / 64;  // a power of two, so that there are ties
    for (int64_t j = 0; j < kN; ++j) {
      scales[j] = scales[per_output ? j : 0];
      offsets[j] = offsets[per_output ? j : 0];
      const float product = kInput.scale * scales[j];
      const Type bias_type{0.01F, 5};
      const int32_t given = random_values<int32_t>(1, -999, 999)[0];
      multipliers.push_back(product / kOutput.scale);
      bias.push_back(static_cast<int32_t>(
          std::round(static_cast<float>(given - bias_type.offset) * (bias_type.scale / product))));
    }
  }
};

// ---- Glow's formulas ---------------------------------------------------------------------------

int ties = 0;

int saturate(float x) { return static_cast<int>(std::clamp(x, -128.0F, 127.0F)); }

// Whether q is saturate(round(x) + offset).
bool rounds_to(float x, int32_t offset, int8_t q) {
  const bool is_tie = std::abs(x - std::trunc(x)) == 0.5F;
  ties += is_tie ? 1 : 0;
  return q ==
         saturate((is_tie ? 2 * std::round(x / 2) : std::round(x)) + static_cast<float>(offset));
}

// All but FullyConnected add the output's offset before they round.
bool requantizes_to(int32_t sum, float multiplier, int8_t q) {
  return rounds_to(static_cast<float>(sum) * multiplier + kOutput.offset, 0, q);
}

int32_t dot(const int8_t* a, int32_t a_offset, const int8_t* w, int64_t w_stride,
            int32_t w_offset) {
  int32_t sum = 0;
  for (int64_t p = 0; p < kK; ++p) sum += (a[p] - a_offset) * (w[p * w_stride] - w_offset);
  return sum;
}

// ---- The operators -----------------------------------------------------------------------------

void fully_connected(const Bytes& a) {
  const Weights w(false);
  Bytes y(kM * kN);
  gemm8::Matmul op(kM, kN, kK, row_major(a.data()), row_major(w.values.data()),
                   row_major(y.data()));
  op.a_zero_point = scalar(&kInput.offset);
  op.b_zero_point = scalar(w.offsets.data());
  op.b_scale = scalar(w.multipliers.data());
  op.epilogue.offset = per_column(w.bias.data());
  op.epilogue.c_zero_point = scalar(&kOutput.offset);
  op.run();

  check("FullyConnected", kM, kN, [&](int64_t i, int64_t j) {
    const int32_t sum = dot(&a[i * kK], kInput.offset, &w.values[j], kN, w.offsets[0]) + w.bias[j];
    return rounds_to(static_cast<float>(sum) * w.multipliers[0], kOutput.offset, y[i * kN + j]);
  });
}

void rowwise_fully_connected(const Bytes& a) {
  const Weights w(true);
  const auto packed =
      gemm8::Packed::pack(kK, kN, gemm8::col_major(w.values.data(), kK),
                          per_column(w.multipliers.data()), per_column(w.offsets.data()));
  Bytes y(kM * kN);
  gemm8::Matmul op(kM, row_major(a.data()), packed, row_major(y.data()));
  op.a_zero_point = scalar(&kInput.offset);
  op.epilogue.offset = per_column(w.bias.data());
  op.post_ops = {gemm8::add(scalar(&kOutput.offset))};
  op.run();

  check("RowwiseQuantizedFullyConnected", kM, kN, [&](int64_t i, int64_t j) {
    const int32_t sum = dot(&a[i * kK], kInput.offset, &w.values[j * kK], 1, w.offsets[j]);
    return requantizes_to(sum + w.bias[j], w.multipliers[j], y[i * kN + j]);
  });
}

void dynamic_fully_connected(const char* name, bool rowwise) {
  const Weights w(rowwise);
  const Floats bias = random_values<float>(kN, -9, 9);
  Floats x = random_values<float>(kM * kK, -5, 5), y(kM * kN);
  std::fill_n(x.begin(), kK, 0.0F);
  gemm8::Matmul op(kM, kN, kK, row_major(x.data()), row_major(w.values.data()),
                   row_major(y.data()));
  op.a_quantization = {GEMM8_RANGE_SYMMETRIC_FULL, GEMM8_PER_ROW};
  op.b_scale = rowwise ? per_column(w.scales.data()) : scalar(w.scales.data());
  op.b_zero_point = rowwise ? per_column(w.offsets.data()) : scalar(w.offsets.data());
  op.post_ops = {gemm8::add(per_column(bias.data()))};
  op.run();

  check(name, kM, kN, [&](int64_t i, int64_t j) {
    const auto [low, high] = std::minmax_element(x.data() + i * kK, x.data() + (i + 1) * kK);
    float scale = std::max(std::max(*high, 0.0F) / 127, -std::min(*low, 0.0F) / 128);
    if (scale == 0) scale = 0.1F;
    int8_t row[kK];
    for (int64_t p = 0; p < kK; ++p)
      row[p] = static_cast<int8_t>(saturate(std::nearbyint(x[i * kK + p] / scale)));
    const int32_t sum = dot(row, 0, &w.values[j], kN, w.offsets[j]);
    return y[i * kN + j] == static_cast<float>(sum) * (scale * w.scales[j]) + bias[j];
  });
}

void matmul(const char* name, const Bytes& a, int64_t batch) {
  const Weights w(false);
  const int64_t a_step = kM * kK, b_step = kK * kN, y_step = kM * kN;
  Bytes y(batch * y_step);
  gemm8::Matmul op(kM, kN, kK, row_major(a.data(), kK, &a_step),
                   row_major(w.values.data(), kN, &b_step), row_major(y.data(), kN, &y_step));
  op.batch_rank = 1;
  op.batch_dims = &batch;
  op.a_zero_point = scalar(&kInput.offset);
  op.b_zero_point = scalar(w.offsets.data());
  op.b_scale = scalar(w.multipliers.data());
  op.post_ops = {gemm8::add(scalar(&kOutput.offset))};
  op.run();

  check(name, batch * kM, kN, [&](int64_t i, int64_t j) {
    const int8_t* column = &w.values[i / kM * b_step + j];
    const int32_t sum = dot(&a[i * kK], kInput.offset, column, kN, w.offsets[0]);
    return requantizes_to(sum, w.multipliers[0], y[i * kN + j]);
  });
}

void convolution(const char* name, const Bytes& image, bool channelwise) {
  const Weights w(channelwise);
  gemm8::Convolution op;
  op.batch = 1;
  op.height = 9, op.width = 14;
  op.in_channels = 10, op.out_channels = kN, op.groups = 2;
  op.kernel_height = 3, op.kernel_width = 2;
  op.stride_height = 2, op.stride_width = 1;
  op.dilation_height = 1, op.dilation_width = 2;
  op.pad_top = 1, op.pad_left = 0, op.pad_bottom = 2, op.pad_right = 1;
  const auto [height, width] = op.output_size();
  Bytes y(height * width * kN);
  op.input = row_major(image.data());
  op.input_zero_point = scalar(&kInput.offset);
  op.filter = w.values.data();
  op.filter_type = GEMM8_S8;
  op.filter_scale = channelwise ? per_column(w.multipliers.data()) : scalar(w.multipliers.data());
  op.filter_zero_point = channelwise ? per_column(w.offsets.data()) : scalar(w.offsets.data());
  op.output = row_major(y.data());
  op.epilogue.offset = per_column(w.bias.data());
  op.post_ops = {gemm8::relu(), gemm8::add(scalar(&kOutput.offset))};
  op.run();

  check(name, height * width, kN, [&, out_width = width](int64_t pixel, int64_t j) {
    int32_t sum = w.bias[j];
    for (int64_t p = 0; p < 3 * 2 * 5; ++p) {
      const int64_t row = pixel / out_width * 2 + p / 10 - 1;
      const int64_t column = pixel % out_width + p / 5 % 2 * 2;
      if (row < 0 || row >= 9 || column >= 14) continue;
      const int8_t value = image[(row * 14 + column) * 10 + j / (kN / 2) * 5 + p % 5];
      sum += (value - kInput.offset) * (w.values[j * 30 + p] - w.offsets[j]);
    }
    return requantizes_to(std::max(sum, 0), w.multipliers[j], y[pixel * kN + j]);
  });
}

// These round ties to even in Glow too, with the offset inside.
void conversions(const Bytes& a) {
  Floats real(kM * kK);
  gemm8::Elementwise dequantize(kM, kK, row_major(a.data()), row_major(real.data()));
  dequantize.scale = scalar(&kInput.scale);
  dequantize.zero_point = scalar(&kInput.offset);
  dequantize.run();

  Bytes quantized(kM * kK), rescaled(kM * kK);
  gemm8::Elementwise quantize(kM, kK, row_major(real.data()), row_major(quantized.data()));
  quantize.post_ops = {gemm8::post_op(GEMM8_OP_DIV, scalar(&kOutput.scale)),
                       gemm8::add(scalar(&kOutput.offset))};
  quantize.run();

  gemm8::Elementwise rescale = dequantize;
  rescale.output = row_major(rescaled.data());
  rescale.post_ops = quantize.post_ops;
  rescale.run();

  check("Dequantize, Quantize, RescaleQuantized", 1, kM * kK, [&](int64_t, int64_t at) {
    const float x = kInput.scale * static_cast<float>(a[at] - kInput.offset);
    const int q = saturate(std::nearbyint(x / kOutput.scale + kOutput.offset));
    return real[at] == x && quantized[at] == q && rescaled[at] == q;
  });
}

}  // namespace

int main() {
  const Bytes a = random_values<int8_t>(2 * kM * kK, -128, 127);
  fully_connected(a);
  rowwise_fully_connected(a);
  dynamic_fully_connected("DynamicQuantizedFullyConnected", false);
  dynamic_fully_connected("DynamicRowwiseQuantizedFullyConnected", true);
  matmul("MatMul", a, 1);
  matmul("BatchMatMul", a, 2);
  convolution("Convolution with RELU", a, false);
  convolution("ChannelwiseQuantizedConvolution with RELU", a, true);
  conversions(a);
  std::printf("%d exact ties went to the even integer\n", ties);
  return failed_checks;
}
