#include "tests/conformance/naive_convolution.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "tests/support/oracle.hpp"

namespace gemm8::test {
namespace {

int value_of(uint8_t byte, gemm8_type type) {
  return type == GEMM8_U8 ? byte : static_cast<int8_t>(byte);
}

std::ostream& operator<<(std::ostream& stream, const Axis& axis) {
  return stream << axis.size << " (kernel " << axis.kernel << ", stride " << axis.stride
                << ", dilation " << axis.dilation << ", padding " << axis.pad_before << " and "
                << axis.pad_after << ")";
}

}  // namespace

void NaiveConvolution::draw(const Geometry& geometry) {
  const auto& [y, x, channels] = geometry_ = geometry;
  guard_ = one_in(2) ? Guard::after : Guard::before;
  desc_ = {};
  desc_.batch = random_.between(1, 3);
  desc_.height = y.size;
  desc_.width = x.size;
  desc_.in_channels = channels.inputs();
  desc_.out_channels = channels.outputs();
  desc_.groups = channels.groups;
  desc_.kernel_height = y.kernel;
  desc_.kernel_width = x.kernel;
  desc_.stride_height = y.stride;
  desc_.stride_width = x.stride;
  desc_.dilation_height = y.dilation;
  desc_.dilation_width = x.dilation;
  desc_.pad_top = y.pad_before;
  desc_.pad_left = x.pad_before;
  desc_.pad_bottom = y.pad_after;
  desc_.pad_right = x.pad_after;

  const Signs signs = kAllSigns[random_.between(0, 3)];
  const int64_t pixel_stride = channels.inputs() + (one_in(4) ? random_.between(1, 5) : 0);
  const int64_t input_bytes =
      (desc_.batch * y.size * x.size - 1) * pixel_stride + channels.inputs();
  desc_.input = {draw_bytes(input_, input_bytes), signs.a, pixel_stride};
  desc_.filter =
      draw_bytes(filter_, channels.outputs() * y.kernel * x.kernel * channels.inputs_per_group);
  desc_.filter_type = signs.b;
  draw_zero_points();
  draw_output();
  draw_epilogue();
  packed_ = one_in(3) ? Packed() : Packed::filter(desc_);
  is_planned_ = one_in(8);
  sum();
  accepted_output_.clear();
}

// Sometimes only the bytes that are extreme in u8 or s8, where sums of 16 bits would saturate.
const uint8_t* NaiveConvolution::draw_bytes(const GuardedMemory& memory, int64_t count) {
  constexpr uint8_t kExtremes[] = {0, 127, 128, 255};
  auto* bytes = memory.place<uint8_t>(count, guard_);
  const bool is_extreme = one_in(4);
  std::generate_n(bytes, count, [&] {
    const uint8_t byte = random_.bits() >> 24;
    return is_extreme ? kExtremes[byte % 4] : byte;
  });
  return bytes;
}

void NaiveConvolution::draw_zero_points() {
  const auto draw_in = [&](gemm8_type type) {
    return random_.between(least_of(type), most_of(type));
  };
  input_zero_point_ = 0;
  if (!one_in(3)) {
    input_zero_point_ = draw_in(desc_.input.type);
    desc_.input_zero_point = scalar(&input_zero_point_);
  }
  filter_zero_points_.assign(desc_.out_channels, 0);
  if (one_in(2)) return;
  if (one_in(2)) {
    std::ranges::fill(filter_zero_points_, draw_in(desc_.filter_type));
    desc_.filter_zero_point = scalar(filter_zero_points_.data());
  } else {
    std::ranges::generate(filter_zero_points_, [&] { return draw_in(desc_.filter_type); });
    desc_.filter_zero_point = per_column(filter_zero_points_.data());
  }
}

// Mostly the bare sums, in which every error shows.
void NaiveConvolution::draw_output() {
  const gemm8_type type = one_in(3) ? kAllTypes[random_.between(0, 5)] : GEMM8_S32;
  const int64_t gap = one_in(4) ? random_.between(1, 3) : 0;
  const bool by_channels = one_in(8);
  const int64_t row_stride = by_channels ? 1 : desc_.out_channels + gap;
  const int64_t col_stride = by_channels ? pixels() + gap : 1;
  const int64_t last = (pixels() - 1) * row_stride + (desc_.out_channels - 1) * col_stride;
  blank_output_ = random_.bytes<std::byte>((last + 1) * size_of(type));
  desc_.output = {output_.place(blank_output_.size(), guard_), type, row_stride, col_stride};
}

// Operands that vary by pixel show whether a kernel knows which pixel it stores.
void NaiveConvolution::draw_epilogue() {
  if (one_in(4)) {
    const bool by_pixel = one_in(2);
    offsets_.resize(by_pixel ? pixels() : desc_.out_channels);
    std::ranges::generate(offsets_, [&] { return random_.between(-9999, 9999); });
    desc_.epilogue.offset = by_pixel ? per_row(offsets_.data()) : per_column(offsets_.data());
  }
  if (desc_.output.type == GEMM8_S32) return;
  // Most results then fit in a byte.
  const float scale = 0.002F / static_cast<float>(desc_.kernel_height * desc_.kernel_width +
                                                  geometry_.channels.inputs_per_group);
  scales_ = random_.reals(desc_.out_channels, scale / 2, scale);
  addends_ = random_.reals(pixels() * desc_.out_channels, 20, 80);
  desc_.filter_scale = per_column(scales_.data());
  desc_.epilogue.bias = per_column(addends_.data());
  if (one_in(2)) desc_.post_ops = {post_op(GEMM8_OP_SUB, row_major(addends_.data()))};
  if (one_in(4)) desc_.post_ops.push_back(post_op(GEMM8_OP_LINEAR, 0.75F, 3));
}

void NaiveConvolution::sum() {
  const Axis& y = geometry_.y;
  const Axis& x = geometry_.x;
  const Channels& channels = geometry_.channels;
  const auto* input = static_cast<const uint8_t*>(desc_.input.data);
  const auto* filter = static_cast<const uint8_t*>(desc_.filter);
  const auto sum_at = [&](int64_t image, int64_t out_y, int64_t out_x, int64_t channel) {
    const int64_t depth = channels.inputs_per_group;
    const int64_t group = channel / channels.outputs_per_group;
    int32_t total = 0;
    for (int64_t tap_y = 0; tap_y < y.kernel; ++tap_y) {
      for (int64_t tap_x = 0; tap_x < x.kernel; ++tap_x) {
        const int64_t in_y = out_y * y.stride + tap_y * y.dilation - y.pad_before;
        const int64_t in_x = out_x * x.stride + tap_x * x.dilation - x.pad_before;
        // Padding equals the zero point, so it adds nothing.
        if (in_y < 0 || in_y >= y.size || in_x < 0 || in_x >= x.size) continue;
        const uint8_t* pixel =
            input + ((image * y.size + in_y) * x.size + in_x) * desc_.input.row_stride;
        const uint8_t* weights = filter + ((channel * y.kernel + tap_y) * x.kernel + tap_x) * depth;
        for (int64_t i = 0; i < depth; ++i) {
          total += (value_of(pixel[group * depth + i], desc_.input.type) - input_zero_point_) *
                   (value_of(weights[i], desc_.filter_type) - filter_zero_points_[channel]);
        }
      }
    }
    return total;
  };
  sums_.clear();
  for (int64_t image = 0; image < desc_.batch; ++image) {
    for (int64_t out_y = 0; out_y < y.outputs(); ++out_y) {
      for (int64_t out_x = 0; out_x < x.outputs(); ++out_x) {
        for (int64_t channel = 0; channel < channels.outputs(); ++channel) {
          sums_.push_back(sum_at(image, out_y, out_x, channel));
        }
      }
    }
  }
}

gemm8_status NaiveConvolution::run(gemm8_context context) {
  gemm8_convolution_desc desc = desc_.c_desc();
  if (packed_.get() != nullptr) {
    desc.packed_filter = packed_.get();
    desc.filter = nullptr;
    desc.filter_scale = desc.filter_zero_point = {};  // they were packed too
  }
  std::ranges::copy(blank_output_, static_cast<std::byte*>(desc.output.data));
  gemm8_plan* plan = nullptr;
  size_t bytes = 0;
  gemm8_status status = is_planned_ ? gemm8_convolution_plan_create(&desc, &context, &plan)
                                    : gemm8_convolution_workspace_size(&desc, &context, &bytes);
  const std::unique_ptr<gemm8_plan, void (*)(gemm8_plan*)> owner(plan, gemm8_plan_destroy);
  if (plan != nullptr) status = gemm8_plan_workspace_size(plan, desc.batch, &bytes);
  if (status != GEMM8_OK) return status;
  context.workspace = std::memset(workspace_.place(bytes, guard_), 0x55, bytes);
  context.workspace_size = bytes;
  return is_planned_ ? gemm8_plan_run(plan, desc.batch, desc.input.data, desc.output.data, &context)
                     : gemm8_convolution(&desc, &context);
}

testing::AssertionResult NaiveConvolution::is_right() {
  const auto* data = static_cast<const std::byte*>(desc_.output.data);
  if (!accepted_output_.empty() &&
      std::memcmp(accepted_output_.data(), data, blank_output_.size()) == 0) {
    return testing::AssertionSuccess();
  }
  // The oracle takes the sums through the epilogue, as if they were the input of a pass.
  Elementwise pass(pixels(), desc_.out_channels, row_major(sums_.data()), desc_.output);
  pass.scale = desc_.filter_scale;
  pass.epilogue = desc_.c_desc().epilogue;
  if (auto verdict = oracle_accepts(pass.c_desc()); !verdict) return verdict;

  std::vector<std::byte> expected = blank_output_;
  const int size = size_of(desc_.output.type);
  for (int64_t i = 0; i < pass.m; ++i) {
    for (int64_t j = 0; j < pass.n; ++j) {
      const int64_t at = (i * desc_.output.row_stride + j * desc_.output.col_stride) * size;
      std::copy_n(data + at, size, &expected[at]);
    }
  }
  if (!std::equal(expected.begin(), expected.end(), data)) {
    return testing::AssertionFailure() << "a write between the lines of the output";
  }
  accepted_output_ = std::move(expected);
  return testing::AssertionSuccess();
}

std::ostream& operator<<(std::ostream& stream, const NaiveConvolution& convolution) {
  const auto& [y, x, channels] = convolution.geometry_;
  const Convolution& desc = convolution.desc_;
  return stream << desc.batch << " images of height " << y << " and width " << x << "; "
                << channels.groups << " groups of " << channels.inputs_per_group << " to "
                << channels.outputs_per_group << " channels; " << name_of(desc.input.type)
                << " with pixel stride " << desc.input.row_stride << " x "
                << (convolution.packed_.get() != nullptr ? "packed " : "")
                << name_of(desc.filter_type) << " -> " << name_of(desc.output.type)
                << " with strides " << desc.output.row_stride << " and " << desc.output.col_stride
                << "; forms of the zero points " << desc.input_zero_point.form << " and "
                << desc.filter_zero_point.form << ", of the offset " << desc.epilogue.offset.form
                << "; " << desc.post_ops.size() << " post-ops"
                << (convolution.is_planned_ ? "; planned" : "");
}

}  // namespace gemm8::test
