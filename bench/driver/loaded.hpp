// Implementations in shared libraries that the user names.
#pragma once

#include "bench/driver/implementation.hpp"

namespace gemm8::driver {

// A library with the entries of gemm8/impl.h, oneDNN's or MKL's int8 GEMM, or another libgemm8.
// It stays loaded. Throws InputError.
Implementation load_implementation(const std::string& path);

}  // namespace gemm8::driver
