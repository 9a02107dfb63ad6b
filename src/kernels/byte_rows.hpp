// Rows of A as the usual kernel reads them: bytes, readable up to a whole step of K.
#pragma once

#include "src/kernels/family.hpp"

namespace gemm8::detail {

constexpr uint8_t kSignBit = 0x80;

inline void add_wrapping(int32_t& total, uint32_t value) {
  total = static_cast<int32_t>(static_cast<uint32_t>(total) + value);
}

// Adds the sum of each row to `sums`.
void add_row_sums(const Chunk& chunk, int32_t* sums);

// Copies as `type`, in place too, and adds zero bytes up to a multiple of 64. So whatever B holds
// after the last K value adds nothing.
void copy_rows(const Chunk& chunk, Type type, std::byte* to, int64_t to_stride);

}  // namespace gemm8::detail
