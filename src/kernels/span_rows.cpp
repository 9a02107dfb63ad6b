#include "src/kernels/span_rows.hpp"

#include <cfloat>
#include <tuple>

#include "src/base/scalar.hpp"
#include "src/base/vectorized.hpp"
#include "src/quantize/lines.hpp"

namespace gemm8::detail {
namespace {

// GEMM8_RANGE_SYMMETRIC, in integer comparisons so that the loops vectorize. Returns the scale.
float quantize_link(const float* values, int count, int8_t* bytes) {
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

void write_link(const SpanRow& row, const int8_t* bytes, float scale, std::byte* to) {
  int32_t total = 0;
  std::byte* slice = to;
  for (int index = 0; index < row.slices(); ++index, slice += row.slice_bytes()) {
    for (int first = 0, term = 0; first < row.slice_depth(); first += row.term_depth(), ++term) {
      // Each half sums two values of every quad, with 128 added to each value.
      uint32_t halves = 0;
      for (int k = first; k < first + row.term_depth(); k += kQuad, bytes += kQuad) {
        store(slice + k, load<uint32_t>(bytes));
        const uint32_t quad = load<uint32_t>(bytes) ^ 0x80808080;
        halves += (quad & 0x00FF00FF) + (quad >> 8 & 0x00FF00FF);
      }
      const int32_t low = static_cast<int32_t>(halves & 0xFFFF) - 64 * row.term_depth();
      const int32_t high = static_cast<int32_t>(halves >> 16) - 64 * row.term_depth();
      total += low + high;
      if (row.terms_per_slice() == 0) continue;
      if (row.has_word_terms()) {
        store(slice + row.term_offset(term),
              std::array{static_cast<int16_t>(row.word_factor() * low),
                         static_cast<int16_t>(row.word_factor() * high)});
      } else {
        store(slice + row.term_offset(term), row.term_factor() * (low + high));
      }
    }
  }
  store(to + row.scale_offset(), scale);
  store(to + row.link_term_offset(), row.term_factor() * total);
  row.pair_terms(to);
}

// Up to kMostSpan values of one row of a chunk.
struct Piece {
  int64_t row, first;
  int count;
  View values;
  std::byte* to;
};

void pack_floats(const SpanRow& row, const Piece& piece, FloatPacker fast) {
  const int link = row.format.link(), count = piece.count;
  const int padded = (count + link - 1) & -link;
  float floats[kMostSpan];
  const std::byte* values = piece.values.data;
  if (piece.values.type != Type::f32 || count < padded) {
    with_reader(piece.values, [&, count](auto read) {
      for (int i = 0; i < count; ++i) floats[i] = read(0, i);
    });
    std::fill(floats + count, floats + padded, 0.0F);
    values = reinterpret_cast<const std::byte*>(floats);
  }
  if (fast != nullptr && link >= kMostSliceDepth && fast(row, values, padded, piece.to)) return;
  std::memmove(floats, values, padded * sizeof(float));
  vectorized([&floats, row, link, padded, to = piece.to] {
    int8_t bytes[kMostSpan];
    std::byte* next = to;
    for (int first = 0; first < padded; first += link, next += row.link_bytes()) {
      write_link(row, bytes, quantize_link(floats + first, link, bytes), next);
    }
  });
}

// A u8 value becomes s8, and its zero point moves with it.
void pack_bytes(const SpanRow& row, const Piece& piece, const ChunkTarget& target) {
  const int link = row.format.link(), count = piece.count;
  const auto padded = static_cast<int>(round_up(count, row.format.span()));
  const int shift = piece.values.type == Type::u8 ? 128 : 0;
  int8_t bytes[kMostSpan] = {}, ones[kMostSpan] = {};
  std::memcpy(bytes, piece.values.data, count);
  for (int i = 0; i < count; ++i) bytes[i] = static_cast<int8_t>(bytes[i] ^ shift);
  std::fill_n(ones, count, 1);
  std::byte* to = piece.to;
  for (int first = 0; first < padded; first += link, to += row.link_bytes()) {
    const auto find = [&](const AlongK& operand) {
      return operand.values.at(piece.row, (target.first + piece.first + first) / operand.k_group);
    };
    const auto& [scales, zero_points] = std::tie(target.group_scales, target.group_zero_points);
    const bool is_padding = first >= count;
    const bool has_scale = scales.values && !is_padding;
    write_link(row, bytes + first, has_scale ? load_float(find(scales), scales.values.type) : 1,
               to);
    if (!row.format.a_has_zero_points) continue;
    write_link(row, ones + first, 0, to + row.ones_offset());
    const int32_t zero_point = zero_points.values && !is_padding
                                   ? load_integer(find(zero_points), zero_points.values.type)
                                   : target.zero_points[piece.row];
    store(to + row.zero_point_offset(), zero_point - shift);
  }
}

}  // namespace

void pack_span_rows(const Chunk& chunk, const ChunkTarget& target, bool sums_in_words,
                    FloatPacker fast) {
  const SpanRow row{target.groups, sums_in_words};
  const int64_t stride =
      padded_row_bytes(row.bytes_before(round_up(chunk.depth, row.format.span())));
  const int64_t piece_bytes = row.bytes_before(kMostSpan);
  for (int64_t i = 0; i < chunk.rows; ++i) {
    std::byte* to = target.block + (target.first_row + i) * stride;
    for (int64_t k = 0; k < chunk.depth; k += kMostSpan, to += piece_bytes) {
      const auto count = static_cast<int>(std::min<int64_t>(kMostSpan, chunk.depth - k));
      const Piece piece{i, k, count, chunk.bytes.from(i, k), to};
      is_byte(chunk.bytes.type) ? pack_bytes(row, piece, target) : pack_floats(row, piece, fast);
    }
  }
}

// The block of A stays in L2, beside a strip of B that its tiles share. Each block of K and of
// columns quantizes A again, so K is cut only where the rows would be few or the strip too long.
Blocks span_blocks(const Shape& shape, const Machine& machine) {
  constexpr int64_t kWantedRows = 48, kRowsOfOneTile = 6;
  const int64_t room = machine.l2_bytes / tuning::kL2ShareOfA * kMostSpan /
                       SpanRow{shape.groups, true}.bytes_before(kMostSpan);
  int64_t depth = room / std::min(shape.m, kWantedRows);
  if (shape.m > kRowsOfOneTile || !shape.is_packed()) {
    const int64_t strip_bits = int64_t{kStripColumns} * shape.groups.bits;
    depth = std::min(depth, machine.l2_bytes / tuning::kL2ShareOfB * 8 / strip_bits);
  }
  const int64_t k = even_block(shape.k, fit(depth, kMostSpan, depth), kMostSpan);
  const int64_t rows = std::min(room / std::max<int64_t>(k, kMostSpan), tuning::kMostBlockRows);
  int64_t columns =
      k < shape.k ? machine.l2_bytes / tuning::kL2BytesPerSummedColumn : shape.n + kStripColumns;
  if (!shape.is_packed()) {
    columns = std::min(columns, machine.l2_bytes / tuning::kL2ShareOfB / std::max<int64_t>(k, 1));
  }
  return {rows, columns, k};
}

double span_nanoseconds(const Shape& shape, Isa isa) {
  constexpr double kWorkPerProduct = 1.5;  // with the decoding and the scales
  return kWorkPerProduct * padded_products(shape, kPanelColumns, shape.groups.span()) /
             tuning::products_per_nanosecond(isa) +
         shape.weights() * shape.groups.bits / 8 / tuning::kWeightsFetched;
}

}  // namespace gemm8::detail
