#include "src/execute/sheet_rows.hpp"

#include <bit>
#include <limits>

#include "src/base/scalar.hpp"
#include "src/base/transpose.hpp"
#include "src/execute/quantize_rows.hpp"
#include "src/problem/sheet.hpp"
#include "src/quantize/finite.hpp"

namespace gemm8::detail {
namespace {

// The row of an image's input, counted through its planes, that a row of its sheet holds.
std::optional<int64_t> source_row(const Geometry& geometry, int64_t row) {
  const Window &planes = geometry.planes, &vertical = geometry.vertical;
  int64_t z = 0, y = row - vertical.pad;
  if (!sheet_shares_rows(geometry)) {
    const int64_t taps = planes.taps * vertical.taps, output = row / taps, tap = row % taps;
    z = planes.position(output / vertical.output, tap / vertical.taps);
    y = vertical.position(output % vertical.output, tap % vertical.taps);
  }
  if (!planes.is_inside(z) || !vertical.is_inside(y)) return std::nullopt;
  return z * vertical.input + y;
}

}  // namespace

void SheetRows::cover(int64_t pixel, int64_t pixels, float* scales, int32_t* zero_points) {
  const Patches& patches = *job_.shape.patches;
  const Window& vertical = patches.vertical;
  const auto top_of = [&](int64_t output_pixel) {
    const int64_t y = output_pixel / patches.horizontal.output;
    return y / vertical.output * vertical.input + y % vertical.output * vertical.stride;
  };
  const int64_t first = top_of(pixel), end = top_of(pixel + pixels - 1) + vertical.taps;
  const bool is_held = first_row_ <= first && end <= end_row_;
  if (!is_held) {
    first_row_ = first;
    end_row_ = end;
  }
  for_each_image(patches, pixel, pixels, [&](const ImagePart& part) {
    move_to_image(part.image);
    const auto [scale, zero_point] = image_.quantizer;
    const int64_t at = part.start + part.first, count = part.end - part.first;
    std::fill_n(scales + at, count,
                image_.spoils_results ? std::numeric_limits<float>::quiet_NaN() : scale);
    std::fill_n(zero_points + at, count, zero_point);
    if (is_held) return;
    const int64_t top = part.image * vertical.input, row = std::max(first, top);
    write_rows(row - top, std::min(end - top, vertical.input),
               start_ + (row - first) * patches.horizontal.input * patches.channels);
  });
}

View SheetRows::view() const {
  const Patches& patches = *job_.shape.patches;
  const uintptr_t origin = reinterpret_cast<uintptr_t>(start_) -
                           first_row_ * patches.horizontal.input * patches.channels;
  return strided_view(std::bit_cast<const std::byte*>(origin), job_.shape.a_type, patches.channels,
                      1);
}

void SheetRows::move_to_image(int64_t index) {
  if (index == image_.index) return;
  const Problem& problem = job_.problem;
  if (image_.index < 0 || problem.a_quantization.form == Form::row) {
    image_.quantizer = quantizer_of(index);
  }
  image_.index = index;
  if (!problem.propagates_nan) return;
  const auto [values, rows, columns] = job_.images(index, 1);
  image_.spoils_results = !is_finite(values, rows, columns);
}

Quantizer SheetRows::quantizer_of(int64_t image) const {
  const Problem& problem = job_.problem;
  if (!problem.finds_a_scale()) {
    const View scale = member_[kAScale], zero_point = member_[kAZeroPoint];
    return {scale ? load_float(scale.data, scale.type) : 1,
            problem.has_a_zero_point() ? load_integer(zero_point.data, zero_point.type) : 0};
  }
  const int64_t part = problem.a_quantization.form == Form::row ? image : 0;
  if (job_.a_quantizers != nullptr) return job_.a_quantizers[part];
  const auto [values, rows, columns] = job_.scaled_part(part);
  return find_quantizer(values, rows, columns, problem.a_quantization.range,
                        job_.schedule.pass_isa);
}

void SheetRows::write_rows(int64_t first, int64_t end, std::byte* to) const {
  const Geometry& geometry = job_.problem.geometry;
  const Window& horizontal = geometry.horizontal;
  const int64_t width = job_.shape.patches->horizontal.input;
  const int64_t channels = job_.shape.patches->channels;
  const int64_t inside = std::clamp<int64_t>(width - horizontal.pad, 0, horizontal.input);
  const bool rows_join =
      sheet_shares_rows(geometry) && inside == width && width == horizontal.input;
  const auto pad = static_cast<std::byte>(image_.quantizer.zero_point);

  // The padding between two rows of input is written as one piece.
  std::byte* padding = to;
  for (int64_t row = first, rows = 1; row < end; row += rows, to += rows * width * channels) {
    const std::optional<int64_t> y = source_row(geometry, row);
    rows = y && rows_join ? std::min(end - row, geometry.vertical.input - *y) : 1;
    if (!y || inside * channels == 0) continue;
    std::byte* const start = to + horizontal.pad * channels;
    std::fill(padding, start, pad);
    padding = start + rows * inside * channels;
    const int64_t pixel = image_.index * geometry.input_pixels() + *y * horizontal.input;
    write_pixels(member_[kA].from(pixel, 0), rows * inside, start);
  }
  std::fill(padding, to, pad);
}

void SheetRows::write_pixels(const View& from, int64_t pixels, std::byte* to) const {
  const int64_t channels = job_.shape.patches->channels;
  const View result = strided_view(to, job_.shape.a_type, channels, 1);
  const auto write = [&](int64_t first, int64_t rows, int64_t columns) {
    const View part = from.from(first, 0), bytes = result.from(first, 0);
    if (is_byte(from.type)) return copy_block(part, bytes, rows, columns);
    quantize_rows(job_, part, bytes, rows, columns, &image_.quantizer.scale,
                  &image_.quantizer.zero_point);
  };
  // Pixels with no gaps are one long row, but for what does not fill a kernel's tile.
  const int64_t step = is_byte(from.type) ? 1 : kStripColumns;
  const bool is_dense = from.row_stride == channels * size_of(from.type);
  const int64_t flat = is_dense ? round_down(pixels * channels, step) : 0;
  if (flat > 0) write(0, 1, flat);
  if (const int64_t done = flat / channels; done < pixels) write(done, pixels - done, channels);
}

}  // namespace gemm8::detail
