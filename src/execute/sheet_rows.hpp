// The part of a convolution's sheet (problem/sheet.hpp) that one task holds.
#pragma once

#include "src/execute/job.hpp"
#include "src/problem/patch_walk.hpp"

namespace gemm8::detail {

class SheetRows {
 public:
  SheetRows(const Job& job, const Member& member, Scratch scratch)
      : job_(job), member_(member), start_(scratch.at(job.scratch.sheet)) {}

  // Makes the rows under some output pixels, and gives each of these its image's scale and zero
  // point.
  void cover(int64_t pixel, int64_t pixels, float* scales, int32_t* zero_points);
  // As if the whole sheet were there.
  View view() const;

 private:
  // What is known of the latest image.
  struct Image {
    int64_t index = -1;
    Quantizer quantizer{};
    bool spoils_results = false;  // by propagate_nan
  };

  void move_to_image(int64_t index);
  Quantizer quantizer_of(int64_t image) const;
  // Rows [first, end) of the current image's sheet.
  void write_rows(int64_t first, int64_t end, std::byte* to) const;
  void write_pixels(const View& from, int64_t pixels, std::byte* to) const;

  const Job& job_;
  const Member& member_;
  std::byte* start_;
  int64_t first_row_ = 0, end_row_ = 0;  // that are held, counted through all images
  Image image_;
};

}  // namespace gemm8::detail
