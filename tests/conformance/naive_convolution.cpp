#include "tests/conformance/naive_convolution.hpp"

#include <algorithm>
#include <cstring>
#include <memory>
#include <tuple>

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
  geometry_ = geometry;
  const Channels& channels = geometry.channels;
  guard_ = one_in(2) ? Guard::after : Guard::before;
  desc_ = {};
  desc_.batch = random_.between(1, 3);
  set_geometry();

  const Signs signs = kAllSigns[random_.between(0, 3)];
  const int64_t pixel_stride = channels.inputs() + (one_in(4) ? random_.between(1, 5) : 0);
  const int64_t input_bytes = (desc_.batch * image_pixels() - 1) * pixel_stride + channels.inputs();
  desc_.input = {draw_bytes(input_, input_bytes), signs.a, pixel_stride};
  desc_.filter = draw_bytes(filter_, channels.outputs() * taps() * channels.inputs_per_group);
  desc_.filter_type = signs.b;
  kind_ = one_in(2) ? InputKind::bytes : one_in(2) ? InputKind::floats : InputKind::odd_zero_points;
  draw_zero_points();
  differences_.clear();
  pixel_scales_.clear();
  for (int64_t pixel = 0; pixel < desc_.batch * image_pixels(); ++pixel) {
    const uint8_t* bytes = static_cast<const uint8_t*>(desc_.input.data) + pixel * pixel_stride;
    for (int64_t i = 0; i < channels.inputs(); ++i) {
      differences_.push_back(value_of(bytes[i], signs.a) - input_zero_points_[i]);
    }
  }
  if (kind_ == InputKind::floats) draw_floats();
  draw_output();
  draw_epilogue();
  packed_ = one_in(3) ? Packed() : Packed::filter(desc_);
  is_planned_ = one_in(8) || plans_every_draw;
  sum();
  accepted_output_.clear();
}

void NaiveConvolution::set_geometry() {
  const auto& [y, x, channels, depth] = geometry_;
  const auto numbers = [](const Axis& a) {
    return std::tuple(a.size, a.kernel, a.stride, a.dilation, a.pad_before, a.pad_after);
  };
  Convolution& d = desc_;
  std::tie(d.height, d.kernel_height, d.stride_height, d.dilation_height, d.pad_top, d.pad_bottom) =
      numbers(y);
  std::tie(d.width, d.kernel_width, d.stride_width, d.dilation_width, d.pad_left, d.pad_right) =
      numbers(x);
  if (depth) {
    std::tie(d.depth, d.kernel_depth, d.stride_depth, d.dilation_depth, d.pad_front, d.pad_back) =
        numbers(*depth);
  }
  d.in_channels = channels.inputs();
  d.out_channels = channels.outputs();
  d.groups = channels.groups;
  // Padding that has a name is asked for by it.
  for (const gemm8_padding name : {GEMM8_PAD_SAME, GEMM8_PAD_SAME_LOWER}) {
    const auto has_it = [&](const Axis& axis) { return axis == axis.padded_as(name); };
    if (!has_it(z()) || !has_it(y) || !has_it(x) || one_in(8)) continue;
    d.padding = name;
    d.pad_front = d.pad_top = d.pad_left = d.pad_back = d.pad_bottom = d.pad_right = 0;
  }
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
  input_zero_points_.assign(desc_.in_channels, 0);
  if (kind_ == InputKind::odd_zero_points) {
    // Sums stay within 32 bits.
    const auto reach =
        static_cast<int32_t>(INT32_MAX / 4 / 255 / taps() / geometry_.channels.inputs_per_group);
    const int32_t most = std::min(reach, one_in(2) ? 400 : 100000);
    const auto draw = [&] { return random_.between(-most, most); };
    const bool is_scalar = one_in(2);
    std::ranges::generate(input_zero_points_, draw);
    if (is_scalar) std::ranges::fill(input_zero_points_, draw());
    desc_.input_zero_point =
        is_scalar ? scalar(input_zero_points_.data()) : per_column(input_zero_points_.data());
  } else if (!one_in(3)) {
    std::ranges::fill(input_zero_points_, draw_in(desc_.input.type));
    desc_.input_zero_point = scalar(input_zero_points_.data());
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

// Replaces the input by floats of either sign. Each image has a range of its own.
void NaiveConvolution::draw_floats() {
  const int64_t channels = desc_.in_channels, stride = desc_.input.row_stride;
  const int64_t all_pixels = desc_.batch * image_pixels();
  const int64_t count = (all_pixels - 1) * stride + channels;
  auto* values = input_.place<float>(count, guard_);
  std::fill_n(values, count, 1e30F);
  for (int64_t pixel = 0; pixel < all_pixels; ++pixel) {
    const int64_t image = pixel / image_pixels();
    for (int64_t i = 0; i < channels; ++i) {
      values[pixel * stride + i] =
          static_cast<float>(random_.between(-900, 300 + 700 * static_cast<int>(image))) / 7;
    }
  }
  gemm8_quantization& how = desc_.input_quantization;
  how = {.range = random_.between(GEMM8_RANGE_GIVEN, GEMM8_RANGE_ASYMMETRIC),
         .narrow = one_in(4) ? 1 : 0};
  if (how.range == GEMM8_RANGE_GIVEN) {
    how.type = desc_.input.type;
    input_scale_ = 0.9F;
    desc_.input_scale = scalar(&input_scale_);
  } else {
    desc_.input_zero_point = {};
  }
  desc_.input = {values, GEMM8_F32, stride};

  const bool by_image = how.range != GEMM8_RANGE_GIVEN && !one_in(3);
  const int64_t part = by_image ? image_pixels() : all_pixels;
  differences_.clear();
  for (int64_t first = 0; first < all_pixels; first += part) {
    const ref::Quantized quantized =
        ref::quantize(part, channels, {values + first * stride, GEMM8_F32, stride}, how,
                      desc_.input_scale, desc_.input_zero_point);
    for (const uint8_t byte : quantized.bytes) {
      differences_.push_back(value_of(byte, quantized.type) - quantized.zero_points[0]);
    }
    pixel_scales_.resize(pixels() * (first + part) / all_pixels, quantized.scales[0]);
  }
  if (by_image) how.form = GEMM8_PER_ROW;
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
  const float scale = 0.002F / static_cast<float>(taps() + geometry_.channels.inputs_per_group);
  scales_ = random_.reals(desc_.out_channels, scale / 2, scale);
  addends_ = random_.reals(pixels() * desc_.out_channels, 20, 80);
  // A pass, which is_right() checks the result as, has only one scale.
  if (kind_ != InputKind::floats) desc_.filter_scale = per_column(scales_.data());
  desc_.epilogue.bias = per_column(addends_.data());
  if (one_in(2)) desc_.post_ops = {post_op(GEMM8_OP_SUB, row_major(addends_.data()))};
  if (one_in(4)) desc_.post_ops.push_back(post_op(GEMM8_OP_LINEAR, 0.75F, 3));
}

int32_t NaiveConvolution::sum_at(int64_t image, std::array<int64_t, 3> pixel,
                                 int64_t channel) const {
  const std::array axes{z(), geometry_.y, geometry_.x};
  const Channels& channels = geometry_.channels;
  const int64_t depth = channels.inputs_per_group;
  const int64_t group = channel / channels.outputs_per_group;
  const uint8_t* weights = static_cast<const uint8_t*>(desc_.filter) + channel * taps() * depth;
  int32_t total = 0;
  std::array<int64_t, 3> tap{};
  for (tap[0] = 0; tap[0] < axes[0].kernel; ++tap[0]) {
    for (tap[1] = 0; tap[1] < axes[1].kernel; ++tap[1]) {
      for (tap[2] = 0; tap[2] < axes[2].kernel; ++tap[2], weights += depth) {
        int64_t at = image;
        bool is_inside = true;
        for (size_t d = 0; d < axes.size(); ++d) {
          const int64_t in =
              pixel[d] * axes[d].stride + tap[d] * axes[d].dilation - axes[d].pad_before;
          is_inside = is_inside && in >= 0 && in < axes[d].size;
          at = at * axes[d].size + in;
        }
        // Padding equals the zero point, so it adds nothing.
        for (int64_t i = 0; is_inside && i < depth; ++i) {
          total += differences_[at * channels.inputs() + group * depth + i] *
                   (value_of(weights[i], desc_.filter_type) - filter_zero_points_[channel]);
        }
      }
    }
  }
  return total;
}

void NaiveConvolution::sum() {
  const int64_t planes = z().outputs(), rows = geometry_.y.outputs(), width = geometry_.x.outputs();
  sums_.clear();
  for (int64_t pixel = 0; pixel < pixels(); ++pixel) {
    const int64_t row = pixel / width, plane = row / rows;
    for (int64_t channel = 0; channel < desc_.out_channels; ++channel) {
      sums_.push_back(sum_at(plane / planes, {plane % planes, row % rows, pixel % width}, channel));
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
  pass.scale = pixel_scales_.empty() ? desc_.filter_scale : per_row(pixel_scales_.data());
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
  const auto& [y, x, channels, z] = convolution.geometry_;
  const Convolution& desc = convolution.desc_;
  return stream << desc.batch << " images of depth " << convolution.z() << ", height " << y
                << " and width " << x << ", padding " << desc.padding << "; " << channels.groups
                << " groups of " << channels.inputs_per_group << " to "
                << channels.outputs_per_group << " channels; " << name_of(desc.input.type)
                << " with pixel stride " << desc.input.row_stride << " x "
                << (convolution.packed_.get() != nullptr ? "packed " : "")
                << name_of(desc.filter_type) << " -> " << name_of(desc.output.type)
                << " with strides " << desc.output.row_stride << " and " << desc.output.col_stride
                << "; forms of the zero points " << desc.input_zero_point.form << " and "
                << desc.filter_zero_point.form << ", of the offset " << desc.epilogue.offset.form
                << "; range " << desc.input_quantization.range << " of form "
                << desc.input_quantization.form << "; " << desc.post_ops.size() << " post-ops"
                << (convolution.is_planned_ ? "; planned" : "");
}

}  // namespace gemm8::test
