// Plain bytes to panels: for gemm8_pack, and block by block for a B that was not packed.
#pragma once

#include "src/base/view.hpp"

namespace gemm8::detail {

// Packs the k x n bytes of `b`, with any strides, into ceil(n / 16) panels of panel_bytes(k) at
// `panels` (64-byte aligned). Every padding byte is written as zero, and no byte outside `b` is
// read. Unless null, `column_sums` gets round_up(n, 16) sums, modulo 2^32.
void pack_panels(const View& b, int64_t k, int64_t n, std::byte* panels, int32_t* column_sums,
                 Isa isa);

}  // namespace gemm8::detail
