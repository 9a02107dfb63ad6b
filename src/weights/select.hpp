// New packed weights from some columns of others.
#pragma once

#include <span>

#include "src/weights/packed.hpp"

namespace gemm8::detail {

// Every column must exist. No column that was not chosen is read.
std::unique_ptr<gemm8_packed> select_columns(const gemm8_packed& from,
                                             std::span<const int32_t> columns);

}  // namespace gemm8::detail
