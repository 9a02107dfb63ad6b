#include "src/base/transpose.hpp"

#include <algorithm>
#include <cassert>
#include <cstring>
#include <utility>

namespace gemm8::detail {
namespace {

constexpr int kVectorBytes = 16;
constexpr int kBandBytes = 64;

using Vector [[gnu::vector_size(kVectorBytes)]] = uint8_t;

// Elements of kSize bytes from a and b in turn, starting at byte kFirst of each. Compilers know
// these shuffles as one instruction.
template <int kSize, int kFirst, int... kByte>
Vector interleave(Vector a, Vector b, std::integer_sequence<int, kByte...> /*bytes*/) {
  return __builtin_shufflevector(
      a, b,
      (kFirst + kByte / (2 * kSize) * kSize + kByte % kSize + kByte / kSize % 2 * kVectorBytes)...);
}

// A square with one vector to a side. log2(side) perfect shuffles transpose it.
template <int kSize>
void transpose_square(const std::byte* from, int64_t from_stride, std::byte* to,
                      int64_t to_stride) {
  constexpr int64_t kSide = kVectorBytes / kSize;
  constexpr auto kBytes = std::make_integer_sequence<int, kVectorBytes>();
  Vector lines[kSide];
#pragma GCC unroll 16
  for (int64_t i = 0; i < kSide; ++i) std::memcpy(&lines[i], from + i * from_stride, kVectorBytes);
#pragma GCC unroll 4
  for (int64_t round = 1; round < kSide; round *= 2) {
    Vector mixed[kSide];
#pragma GCC unroll 8
    for (int64_t i = 0; i < kSide / 2; ++i) {
      mixed[2 * i] = interleave<kSize, 0>(lines[i], lines[i + kSide / 2], kBytes);
      mixed[2 * i + 1] =
          interleave<kSize, kVectorBytes / 2>(lines[i], lines[i + kSide / 2], kBytes);
    }
#pragma GCC unroll 16
    for (int64_t i = 0; i < kSide; ++i) lines[i] = mixed[i];
  }
#pragma GCC unroll 16
  for (int64_t i = 0; i < kSide; ++i) std::memcpy(to + i * to_stride, &lines[i], kVectorBytes);
}

// A short line is two moves that overlap, which is much less than a call of memcpy.
template <int64_t kMove>
[[gnu::always_inline]] inline void copy_line(const std::byte* from, std::byte* to, int64_t bytes) {
  if (bytes > kBandBytes) {
    std::memcpy(to, from, bytes);
  } else if (bytes >= kMove) {
    std::memcpy(to, from, kMove);
    std::memcpy(to + bytes - kMove, from + bytes - kMove, kMove);
  } else if constexpr (kMove > 1) {
    copy_line<kMove / 2>(from, to, bytes);
  }
}

// `to` has contiguous rows, or else neither of its dimensions is contiguous.
template <int kSize>
void copy_elements(const View from, const View to, int64_t rows, int64_t columns) {
  constexpr int64_t kSide = kVectorBytes / kSize;
  constexpr int64_t kBand = kBandBytes / kSize;
  if (from.col_stride == kSize && to.col_stride == kSize) {
    for (int64_t i = 0; i < rows; ++i) {
      copy_line<kBandBytes / 2>(from.at(i, 0), to.writable_at(i, 0), columns * kSize);
    }
  } else if (from.row_stride == kSize && to.col_stride == kSize &&
             std::min(rows, columns) >= kSide) {
    // A band uses up each cache line that it reads. The last squares overlap their neighbours.
    for (int64_t band = 0; band < rows; band += kBand) {
      for (int64_t column = 0; column < columns; column += kSide) {
        const int64_t j = std::min(column, columns - kSide);
        for (int64_t row = band; row < std::min(rows, band + kBand); row += kSide) {
          const int64_t i = std::min(row, rows - kSide);
          transpose_square<kSize>(from.at(i, j), from.col_stride, to.writable_at(i, j),
                                  to.row_stride);
        }
      }
    }
  } else {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) std::memcpy(to.writable_at(i, j), from.at(i, j), kSize);
    }
  }
}

}  // namespace

void copy_block(const View& from, const View& to, int64_t rows, int64_t columns) {
  assert(rows >= 0 && columns >= 0 && size_of(from.type) == size_of(to.type));
  if (rows == 0 || columns == 0) return;
  const bool by_columns = columns == 1 || (rows > 1 && to.row_stride < to.col_stride);
  const View source = by_columns ? transposed(from) : from;
  const View target = by_columns ? transposed(to) : to;
  if (by_columns) std::swap(rows, columns);
  const int size = size_of(from.type);
  if (size == 1) copy_elements<1>(source, target, rows, columns);
  if (size == 2) copy_elements<2>(source, target, rows, columns);
  if (size == 4) copy_elements<4>(source, target, rows, columns);
}

}  // namespace gemm8::detail
