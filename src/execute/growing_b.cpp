#include "src/execute/growing_b.hpp"

#include <atomic>

#include "src/base/scalar.hpp"
#include "src/base/vectorized.hpp"
#include "src/kernels/byte_rows.hpp"
#include "src/weights/panels.hpp"

namespace gemm8::detail {
namespace {

using Line = std::array<uint32_t, kPanelColumns>;

uint64_t tag_of(const Shape& room) {
  return static_cast<uint64_t>(room.k) << 33 | room.n << 2 | static_cast<int>(room.b_type);
}

// The value of a byte is (byte ^ sign) - sign.
uint32_t sign_of(Type type) { return type == Type::s8 ? kSignBit : 0; }

// The bytes of a quad from the `first` on. Two shifts, since one cannot move all 32 bits out.
uint32_t bytes_from(int32_t first) {
  const int32_t half = 4 * std::min(std::max(first, 0), int32_t{kQuad});
  return ~0U << half << half;
}

uint32_t sum_of_bytes(uint32_t quad) {
  const uint32_t pairs = (quad & 0x00FF00FF) + (quad >> 8 & 0x00FF00FF);
  return (pairs & 0xFFFF) + (pairs >> 16);
}

// Calls edge(piece, range) on the columns outside whole panels, and whole(piece, range) on the
// rest.
template <class Edge, class Whole>
void split_at_panels(const View& piece, const WeightRange& range, Edge&& edge, Whole&& whole) {
  const int64_t start = std::min(range.columns, -range.column & (kPanelColumns - 1));
  const int64_t end = start + round_down(range.columns - start, kPanelColumns);
  const auto visit = [&](auto&& write, int64_t from, int64_t to) {
    if (from == to) return;
    write(piece.from(0, from),
          WeightRange{range.column + from, to - from, range.first, range.depth});
  };
  visit(edge, 0, start);
  visit(whole, start, end);
  visit(edge, end, range.columns);
}

}  // namespace

int64_t GrowingB::bytes(const Shape& room) {
  return kLineBytes +
         ceil_div(room.n, kPanelColumns) * (2 * int64_t{kLineBytes} + panel_bytes(room.k));
}

GrowingB::GrowingB(const void* memory, const Shape& room)
    : room_(room),
      tag_(static_cast<uint64_t*>(const_cast<void*>(memory))),
      depths_(reinterpret_cast<int32_t*>(tag_) + kPanelColumns),
      sums_(depths_ + round_up(room.n, kPanelColumns)),
      panels_(reinterpret_cast<std::byte*>(sums_ + round_up(room.n, kPanelColumns))) {}

std::byte* GrowingB::at(int64_t row, int64_t column) const {
  return panels_ + column / kPanelColumns * panel_bytes(room_.k) + row / kQuad * kLineBytes +
         column % kPanelColumns * kQuad + row % kQuad;
}

bool GrowingB::check_depth(int64_t column, int64_t columns, int64_t depth) const {
  if (std::atomic_ref(*tag_).load(std::memory_order_relaxed) != tag_of(room_)) {
    fail(GEMM8_INVALID_ARGUMENT,
         "packed_b was not packed from row 0 by a kernel for a B of %s with k %ld and n %ld",
         name_of(room_.b_type), room_.k, room_.n);
  }
  const std::span depths(depths_ + column, columns);
  const int32_t differences = vectorized([depths, expected = static_cast<int32_t>(depth)] {
    int32_t bits = 0;
    for (const int32_t rows : depths) bits |= rows ^ expected;
    return bits;
  });
  if (differences == 0) return false;
  for (int64_t j = 0; j < columns; ++j) {
    if (depths[j] >= depth && depths[j] <= room_.k) continue;
    fail(GEMM8_INVALID_ARGUMENT, "column %ld of packed_b has %d rows, but this block needs %ld",
         column + j, depths[j] < depth ? std::max(depths[j], 0) : 0, depth);
  }
  return true;
}

// The rows after them are taken off, since those are usually few.
void GrowingB::sum_first_rows(int64_t column, int64_t columns, int64_t depth, int32_t* sums) const {
  const uint32_t sign = sign_of(room_.b_type);
  for (int64_t panel = round_down(column, kPanelColumns); panel < column + columns;
       panel += kPanelColumns) {
    const int64_t first = std::max(panel, column);
    const int64_t end = std::min(panel + kPanelColumns, column + columns);
    std::array<int32_t, kPanelColumns> ends{};
    std::copy(depths_ + first, depths_ + end, ends.begin() + (first - panel));
    const Line dropped = vectorized([=, lines = at(0, panel), most = std::ranges::max(ends)] {
      Line totals{};
      const auto kept = static_cast<int32_t>(depth);
      for (int32_t row = kept / kQuad * kQuad; row < most; row += kQuad) {
        const auto line = load<Line>(lines + int64_t{row} * kPanelColumns);
#pragma GCC unroll 1
        for (int j = 0; j < kPanelColumns; ++j) {
          const uint32_t is_dropped = bytes_from(kept - row) & ~bytes_from(ends[j] - row);
          totals[j] += sum_of_bytes((line[j] ^ sign * 0x01010101U) & is_dropped);
        }
      }
      return totals;
    });
    for (int64_t j = first; j < end; ++j) {
      sums[j] = static_cast<int32_t>(sums_[j] - dropped[j - panel] + sign * (depths_[j] - depth));
    }
  }
}

void GrowingB::write_values(const View& piece, const WeightRange& range) {
  for (int64_t i = 0; i < range.depth; ++i) {
    for (int64_t j = 0; j < range.columns; ++j) {
      *at(range.first + i, range.column + j) = *piece.at(i, j);
      add_wrapping(sums_[range.column + j], load_integer(piece.at(i, j), piece.type));
    }
  }
}

// Of whole panels. Each row is one byte of every word in a line.
void GrowingB::write_rows(const View& piece, const WeightRange& range) {
  if (!piece.has_contiguous_rows()) return write_values(piece, range);
  for (int64_t i = 0; i < range.depth; ++i) {
    const int64_t row = range.first + i;
    vectorized([from = piece.at(i, 0), lines = at(round_down(row, kQuad), range.column),
                stride = panel_bytes(room_.k), sums = sums_ + range.column, columns = range.columns,
                shift = static_cast<int>(row % kQuad * 8), sign = sign_of(piece.type)] {
      std::byte* to = lines;
      for (int64_t first = 0; first < columns; first += kPanelColumns, to += stride) {
        const auto bytes = load<std::array<uint8_t, kPanelColumns>>(from + first);
        auto line = load<Line>(to), totals = load<Line>(sums + first);
#pragma GCC unroll 1
        for (int j = 0; j < kPanelColumns; ++j) {
          line[j] = (line[j] & ~(0xFFU << shift)) | uint32_t{bytes[j]} << shift;
          totals[j] += (bytes[j] ^ sign) - sign;
        }
        store(to, line);
        store(sums + first, totals);
      }
    });
  }
}

// From the start of a quad.
void GrowingB::write_columns(const View& piece, const WeightRange& range) {
  const int64_t depth = piece.row_stride == 1 ? round_down(range.depth, kQuad) : 0;
  for (int64_t j = 0; depth > 0 && j < range.columns; ++j) {
    const std::byte* from = piece.at(0, j);
    std::byte* to = at(range.first, range.column + j);
#pragma GCC unroll 4
    for (int64_t i = 0; i < depth; i += kQuad) std::memcpy(to + i * kPanelColumns, from + i, kQuad);
    add_row_sums({piece.from(0, j), 1, depth}, sums_ + range.column + j);
  }
  if (depth == range.depth) return;
  write_values(piece.from(depth, 0),
               {range.column, range.columns, range.first + depth, range.depth - depth});
}

// Of whole panels, from the start of a quad. The packer's panels follow one another, and are padded
// past the range, so they pass through L1.
void GrowingB::write_panels(const View& piece, const WeightRange& range, Isa isa) {
  constexpr int64_t kDepth = 256;
  alignas(kLineBytes) std::byte packed[kDepth * kStripColumns];
  int32_t sums[kStripColumns];
  for (int64_t j = 0; j < range.columns; j += kStripColumns) {
    const int64_t columns = std::min<int64_t>(kStripColumns, range.columns - j);
    for (int64_t i = 0; i < range.depth; i += kDepth) {
      const int64_t depth = std::min(kDepth, range.depth - i);
      pack_panels(piece.from(i, j), depth, columns, packed, sums, isa);
      for (int64_t first = 0; first < columns; first += kPanelColumns) {
        std::memcpy(at(range.first + i, range.column + j + first),
                    packed + first / kPanelColumns * panel_bytes(depth),
                    ceil_div(depth, kQuad) * kLineBytes);
      }
      for (int64_t c = 0; c < columns; ++c) add_wrapping(sums_[range.column + j + c], sums[c]);
    }
  }
}

void GrowingB::write(const View& piece, const WeightRange& range, Isa isa) {
  const auto [column, columns, first, depth] = range;
  if (first == 0) {
    // Other threads may be packing other panels.
    std::atomic_ref(*tag_).store(tag_of(room_), std::memory_order_relaxed);
    std::fill_n(sums_ + column, columns, 0);
  } else if (check_depth(column, columns, first)) {
    sum_first_rows(column, columns, first, sums_);
  }
  const int64_t to_quad = -first & (kQuad - 1);
  const int64_t loose_rows = depth < to_quad + kQuad ? depth : to_quad;
  if (loose_rows > 0) {
    split_at_panels(
        piece, {column, columns, first, loose_rows}, [&](auto... part) { write_values(part...); },
        [&](auto... part) { write_rows(part...); });
  }
  if (loose_rows < depth) {
    split_at_panels(
        piece.from(loose_rows, 0), {column, columns, first + loose_rows, depth - loose_rows},
        [&](auto... part) { write_columns(part...); },
        [&](auto... part) { write_panels(part..., isa); });
  }
  std::fill_n(depths_ + column, columns, static_cast<int32_t>(first + depth));
}

}  // namespace gemm8::detail
