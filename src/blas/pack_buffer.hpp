// Packed weights in a buffer of the caller's, which may have any alignment and may be copied.
#pragma once

#include "gemm8/gemm8.hpp"

namespace gemm8::blas {

// Enough for a k x n matrix of either sign.
size_t pack_buffer_size(int64_t k, int64_t n);

// `label` tells one use of a matrix from another.
void write_pack_buffer(const Packed& packed, int32_t label, void* buffer);

// Empty unless write_pack_buffer filled the buffer, with this label. The buffer must outlive it.
Packed open_pack_buffer(const void* buffer, int32_t label);

}  // namespace gemm8::blas
