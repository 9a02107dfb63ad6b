// The file in which Linux's perf looks up the names of generated code.
#pragma once

#include <cstddef>

namespace gemm8::detail {

// Does nothing if the file cannot be written, or is not this user's own.
void add_to_perf_map(const void* code, size_t size, const char* name);

}  // namespace gemm8::detail
