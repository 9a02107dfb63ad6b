#include "bench/driver/data/draw.hpp"

#include <array>

#include "bench/common/halves.hpp"
#include "ref/loops.hpp"
#include "ref/number.hpp"

namespace gemm8::driver {
namespace {

constexpr int64_t kElementsPerTask = 1 << 18;

// The bits behind one row: one word for each element, and one for the line that it is in.
struct RowBits {
  Key key;
  const uint32_t* lines;
  int32_t count;
};

template <Fill kFill>
void draw_integers(const Draw& draw, gemm8_type type, RowBits row, int32_t* __restrict values) {
  const auto cut = [&](double x) {
    return static_cast<int32_t>(
        ref::clip<double>(std::rint(x), ref::lowest(type), ref::highest(type)));
  };
  const auto low = static_cast<uint32_t>(cut(draw.low));
  const uint32_t width = static_cast<uint32_t>(cut(draw.high)) - low;
  // In two parts, since a 64-bit product would be several times slower.
  const uint32_t fine_bits = std::bit_width(width >> 16);
  const auto threshold = static_cast<int32_t>(draw.density * (1 << 24));
  const int32_t rest = draw.rest;
  const int32_t for_zero = draw.avoids_zero ? 1 : 0;
  ref::vectorized([=] {
    for (int32_t j = 0; j < row.count; ++j) {
      const uint32_t bits = row.key.bits(j);
      const uint32_t at = position(kFill, bits, row.lines[j]);
      const uint32_t coarse = (at >> 16) * ((width >> fine_bits) + 1) >> 16;
      const uint32_t fine = (at >> 3) & ((1U << fine_bits) - 1);
      const auto value = static_cast<int32_t>(low + std::min(coarse << fine_bits | fine, +width));
      const bool is_kept = static_cast<int32_t>((bits * 0x9E3779B1U) >> 8) < threshold;
      values[j] = is_kept ? (value == 0 ? for_zero : value) : rest;
    }
  });
}

template <Fill kFill>
void draw_floats(const Draw& draw, RowBits row, float* __restrict values) {
  const auto middle = static_cast<float>((draw.low + draw.high) / 2);
  const auto step = static_cast<float>((draw.high - draw.low) * 0x1p-32);
  ref::vectorized([=] {
    for (int32_t j = 0; j < row.count; ++j) {
      const uint32_t bits = row.key.bits(j);
      // Floats have no ends that matter, so `full` is simply even.
      const uint32_t at = kFill == Fill::bell ? bench::bell(bits) : bits;
      const auto gain = 1 - static_cast<float>(static_cast<int32_t>(row.lines[j] >> 24)) / 512;
      const auto offset = static_cast<float>(static_cast<int32_t>(at ^ 0x80000000U));
      const float value = middle + offset * step * gain;
      // A quarter keep only 1 to 16 significant bits, so that conversions meet ties.
      const uint32_t kept =
          (bits & 3) == 0 ? 0xFF800000U | (0xFF800000U >> ((bits >> 2) & 7)) : UINT32_MAX;
      const uint32_t wider = (bits & 35) == 32 ? kept | (kept >> 8) : kept;
      values[j] = std::bit_cast<float>(std::bit_cast<uint32_t>(value) & wider);
    }
  });
}

void add_specials(RowBits row, float* values) {
  constexpr std::array kSpecials = {
      0x00000000U, 0x80000000U, 0x7F800000U, 0xFF800000U, 0x7FC00000U, 0xFFC12345U, 0x7F7FFFFFU,
      0xFF7FFFFFU, 0x00000001U, 0x807FFFFFU, 0x00800000U, 0x4F000000U, 0xCF000000U, 0x4EFFFFFFU,
      0x477FF000U, 0x477FEFFFU, 0x33000000U, 0x7F7F8000U, 0x437F8000U, 0xC3008000U};
  const Key key = row.key / "specials";
  for (int32_t j = 0; j < row.count; ++j) {
    const auto pick = static_cast<size_t>(key.below(8 * kSpecials.size(), j));
    if (pick < kSpecials.size()) values[j] = std::bit_cast<float>(kSpecials[pick]);
  }
}

// Draws rows one by one into buffers that it keeps.
class RowWriter {
 public:
  RowWriter(const Tensor& tensor, const Draw& draw)
      : tensor_(tensor),
        draw_(draw),
        lines_(tensor.columns),
        integers_(tensor.columns),
        floats_(tensor.columns),
        halves_(tensor.columns),
        bytes_(tensor.columns) {}

  void write(int64_t matrix, int64_t i, Key key) {
    const Key lines = key / "lines";
    if (draw_.lines == Draw::Lines::rows) std::ranges::fill(lines_, lines.bits(i));
    if (draw_.lines == Draw::Lines::columns && matrix != matrix_of_lines_) {
      for (size_t j = 0; j < lines_.size(); ++j) lines_[j] = lines.bits(j);
      matrix_of_lines_ = matrix;
    }
    const RowBits row{key / i, lines_.data(), static_cast<int32_t>(tensor_.columns)};
    tensor_.write_row(matrix, i, ref::is_integer(tensor_.type) ? integers(row) : floats(row));
  }

 private:
  template <class From, class To, class Encode>
  static const void* encoded(const std::vector<From>& from, std::vector<To>& to, Encode encode) {
    ref::vectorized([&] { std::transform(from.begin(), from.end(), to.begin(), encode); });
    return to.data();
  }

  template <class T>
  void add_signs(RowBits row, std::vector<T>& values) const {
    if (!draw_.has_signs || tensor_.type == GEMM8_U8) return;
    const Key key = row.key / "signs";
    for (int32_t j = 1; j < row.count; ++j) values[j] *= key.below(8, j) == 0 ? -1 : 1;
  }

  const void* integers(RowBits row) {
    constexpr std::array kDraws = {draw_integers<Fill::full>, draw_integers<Fill::extreme>,
                                   draw_integers<Fill::bell>};
    kDraws[static_cast<size_t>(draw_.fill)](draw_, tensor_.type, row, integers_.data());
    add_signs(row, integers_);
    if (tensor_.type == GEMM8_S32) return integers_.data();
    return encoded(integers_, bytes_, [](int32_t value) { return static_cast<uint8_t>(value); });
  }

  const void* floats(RowBits row) {
    if (!(draw_.low < draw_.high)) {
      std::ranges::fill(floats_, static_cast<float>(draw_.low));
    } else {
      Draw within = draw_;
      const double largest = tensor_.type == GEMM8_F16 ? 65504 : 0x1p127;
      within.low = ref::clip(draw_.low, -largest, largest);
      within.high = ref::clip(draw_.high, -largest, largest);
      (draw_.fill == Fill::bell ? draw_floats<Fill::bell>
                                : draw_floats<Fill::full>)(within, row, floats_.data());
      add_signs(row, floats_);
      if (draw_.has_specials && draw_.fill == Fill::extreme) add_specials(row, floats_.data());
    }
    if (tensor_.type == GEMM8_F32) return floats_.data();
    if (tensor_.type == GEMM8_F16) return encoded(floats_, halves_, bench::encode_f16);
    return encoded(floats_, halves_, [](float value) { return bench::encode_bf16(value); });
  }

  const Tensor& tensor_;
  const Draw& draw_;
  int64_t matrix_of_lines_ = -1;
  std::vector<uint32_t> lines_;
  std::vector<int32_t> integers_;
  std::vector<float> floats_;
  std::vector<uint16_t> halves_;
  std::vector<uint8_t> bytes_;
};

void lean_up(const Tensor& tensor, const Draw& draw) {
  const bool is_row = draw.lines == Draw::Lines::rows;
  const int64_t count = is_row ? tensor.columns : tensor.rows;
  const int64_t stride = is_row ? tensor.col_stride : tensor.row_stride;
  const auto ends = static_cast<int64_t>(draw.low + draw.high);
  for (int64_t matrix = 0; matrix < std::ssize(tensor.starts); ++matrix) {
    auto* line = reinterpret_cast<int8_t*>(tensor.row(matrix, 0));
    int64_t sum = 0;
    for (int64_t p = 0; p < count; ++p) sum += line[p * stride];
    if (2 * sum >= ends * count) continue;
    for (int64_t p = 0; p < count; ++p)
      line[p * stride] = static_cast<int8_t>(ends - line[p * stride]);
  }
}

}  // namespace

void fill(const Tensor& tensor, const Draw& draw, Key key) {
  if (tensor.elements() == 0) return;
  key = key / tensor.rows / tensor.columns;
  const int64_t rows = std::ssize(tensor.starts) * tensor.rows;
  const auto fill_rows = [&](int64_t begin, int64_t end) {
    RowWriter writer(tensor, draw);
    for (int64_t at = begin; at < end; ++at) {
      writer.write(at / tensor.rows, at % tensor.rows, key / (at / tensor.rows));
    }
  };
  // The matrices of an input may overlap, and then the order of the writes matters.
  const int64_t grain = tensor.starts.size() > 1 ? rows : kElementsPerTask / tensor.columns + 1;
  ref::parallel_ranges(rows, grain, fill_rows);
  if (draw.leans_up && tensor.type == GEMM8_S8) lean_up(tensor, draw);
}

}  // namespace gemm8::driver
