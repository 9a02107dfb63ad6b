#include "src/kernels/span_rows.hpp"

#include <cfloat>

#include "src/base/scalar.hpp"
#include "src/base/vectorized.hpp"
#include "src/quantize/lines.hpp"

namespace gemm8::detail {
namespace {

// GEMM8_RANGE_SYMMETRIC, in integer comparisons so that the loops vectorize. Returns the scale.
float quantize_span(const float* values, int count, int8_t* bytes) {
  constexpr int32_t kInfinity = 0x7F800000;
  constexpr float kRounder = 0x1.8p23F;  // a sum with it has the nearest integer in its low bits
  int32_t most = 0;
  for (int i = 0; i < count; ++i) {
    const int32_t magnitude = std::bit_cast<int32_t>(values[i]) & INT32_MAX;
    most = std::max(most, magnitude & -static_cast<int32_t>(magnitude < kInfinity));
  }
  float scale = std::bit_cast<float>(most) / 127;
  if (scale < FLT_MIN) scale = 1;
  for (int i = 0; i < count; ++i) {
    const auto ratio = std::bit_cast<int32_t>(values[i] / scale);
    const int32_t magnitude = ratio & INT32_MAX;
    const int32_t limited = std::min(magnitude, std::bit_cast<int32_t>(128.0F)) &
                            -static_cast<int32_t>(magnitude <= kInfinity);
    const float sum = std::bit_cast<float>(limited | (ratio & INT32_MIN)) + kRounder;
    bytes[i] = static_cast<int8_t>(
        std::min(std::bit_cast<int32_t>(sum) - std::bit_cast<int32_t>(kRounder), 127));
  }
  return scale;
}

void write_span(const SpanRow& row, const int8_t* bytes, float scale, std::byte* to) {
  const GroupFormat& format = row.format;
  const int z = format.zero_point, word_z = row.splits_bytes() ? z / 16 : z;
  const int term_depth = format.sub_block != 0 ? format.sub_block : format.slice_depth();
  const auto term_of = [&](int32_t sum) { return z == 0 ? sum : -z * sum; };
  int32_t total = 0;
  std::byte* slice = to;
  for (int index = 0; index < format.slices(); ++index, slice += row.slice_bytes()) {
    for (int first = 0, term = 0; first < format.slice_depth(); first += term_depth, ++term) {
      // Each half sums two values of every quad, with 128 added to each value.
      uint32_t halves = 0;
      for (int k = first; k < first + term_depth; k += kLeastSpan, bytes += kLeastSpan) {
        std::memcpy(slice + k, bytes, kLeastSpan);
        for (int i = 0; i < kLeastSpan; i += kQuad) {
          const uint32_t quad = load<uint32_t>(bytes + i) ^ 0x80808080;
          halves += (quad & 0x00FF00FF) + (quad >> 8 & 0x00FF00FF);
        }
      }
      const int32_t low = static_cast<int32_t>(halves & 0xFFFF) - 64 * term_depth;
      const int32_t high = static_cast<int32_t>(halves >> 16) - 64 * term_depth;
      total += low + high;
      if (row.terms_per_slice() == 0) continue;
      if (row.sums_in_words && z != 0) {
        store(slice + row.term_offset(term),
              std::array{static_cast<int16_t>(word_z * low), static_cast<int16_t>(word_z * high)});
      } else {
        store(slice + row.term_offset(term), term_of(low + high));
      }
    }
  }
  store(to + row.scale_offset(), scale);
  store(to + row.span_term_offset(), term_of(total));
}

// Up to kMostSpan values of one row.
void pack_piece(const SpanRow& row, const View& from, int count, std::byte* to) {
  const int span = row.format.span();
  const auto padded = static_cast<int>(round_up(count, span));
  const bool has_floats = !is_byte(from.type);
  float floats[kMostSpan];
  int8_t bytes[kMostSpan];
  if (has_floats) {
    with_reader(from, [&, count](auto read) {
      for (int i = 0; i < count; ++i) floats[i] = read(0, i);
    });
    std::fill(floats + count, floats + padded, 0.0F);
  } else {
    std::memcpy(bytes, from.data, count);
    std::fill(bytes + count, bytes + padded, 0);
  }
  vectorized([&, row, span, padded, has_floats, to] {
    std::byte* next = to;
    for (int first = 0; first < padded; first += span, next += row.span_bytes()) {
      const float scale = has_floats ? quantize_span(floats + first, span, bytes + first) : 1;
      write_span(row, bytes + first, scale, next);
    }
  });
}

}  // namespace

void pack_span_rows(const Chunk& chunk, const ChunkTarget& target, bool sums_in_words) {
  const SpanRow row{target.groups, sums_in_words};
  for (int64_t i = 0; i < chunk.rows; ++i) {
    std::byte* to = target.block + (target.first_row + i) * span_row_bytes(chunk.depth);
    for (int64_t k = 0; k < chunk.depth; k += kMostSpan) {
      pack_piece(row, chunk.bytes.from(i, k),
                 static_cast<int>(std::min<int64_t>(kMostSpan, chunk.depth - k)),
                 to + (k >> row.format.span_shift) * row.span_bytes());
    }
  }
}

// The block of A stays in L2 while strips of B pass. Each block of K and of columns quantizes A
// again, so K is cut only where the rows would otherwise be few.
Blocks span_blocks(const Shape& shape, const Machine& machine) {
  constexpr int64_t kWantedRows = 96;
  const int64_t room = machine.l2_bytes / tuning::kL2ShareOfA;
  const int64_t depth = room / std::min(shape.m, kWantedRows);
  const int64_t k = even_block(shape.k, fit(depth, kMostSpan, depth), kMostSpan);
  const int64_t rows = std::min(room / std::max<int64_t>(k, kMostSpan), tuning::kMostBlockRows);
  return {
      rows,
      k < shape.k ? machine.l2_bytes / tuning::kL2BytesPerSummedColumn : shape.n + kStripColumns,
      k};
}

double span_nanoseconds(const Shape& shape, Isa isa) {
  constexpr double kWorkPerProduct = 1.5;  // with the decoding and the scales
  return kWorkPerProduct * padded_products(shape, kPanelColumns, shape.groups.span()) /
             tuning::products_per_nanosecond(isa) +
         shape.weights() * shape.groups.bits / 8 / tuning::kWeightsFetched;
}

}  // namespace gemm8::detail
