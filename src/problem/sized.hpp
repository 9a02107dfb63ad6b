// Structs that begin with their own size, so that later versions can add fields at the end.
//
// A program compiled against an earlier header passes a shorter struct, and the fields that it
// lacks count as zero. One compiled against a later header passes a longer struct, which is taken
// if the fields that this version does not know are all zero.
#pragma once

#include <algorithm>
#include <cstring>

#include "gemm8/ukernel.h"
#include "src/problem/arguments.hpp"

namespace gemm8::detail {

// The size of each struct when it was first released. These numbers never change.
constexpr size_t first_size(const gemm8_context*) { return 64; }
constexpr size_t first_size(const gemm8_pack_desc*) { return 232; }
constexpr size_t first_size(const gemm8_packed_info*) { return 88; }
constexpr size_t first_size(const gemm8_matmul_desc*) { return 632; }
constexpr size_t first_size(const gemm8_elementwise_desc*) { return 448; }
constexpr size_t first_size(const gemm8_convolution_desc*) { return 680; }
constexpr size_t first_size(const gemm8_host_info*) { return 88; }
constexpr size_t first_size(const gemm8_call_info*) { return 64; }
constexpr size_t first_size(const gemm8_ukernel_info*) { return 96; }

void check_other_size(const void* structure, size_t size, size_t least_size, size_t known_size,
                      const char* name);

// The number of bytes that the caller's struct has in common with this version's.
template <class T>
size_t check_size(const T* structure, const char* name) {
  const size_t size = check_pointer(structure, name).size;
  if (size != sizeof(T)) check_other_size(structure, size, first_size(structure), sizeof(T), name);
  return std::min(size, sizeof(T));
}

// A caller's struct with all of this version's fields. Only a shorter one is copied.
template <class T>
class Sized {
 public:
  Sized(const T* structure, const char* name) : whole_(structure) {  // NOLINT(*-member-init)
    if (const size_t size = check_size(structure, name); size < sizeof(T)) [[unlikely]] {
      copy_ = {};
      std::memcpy(&copy_, structure, size);
      copy_.size = sizeof(T);
      whole_ = &copy_;
    }
  }
  Sized(const Sized&) = delete;
  Sized& operator=(const Sized&) = delete;

  const T& operator*() const { return *whole_; }
  const T* operator->() const { return whole_; }

 private:
  const T* whole_;
  T copy_;
};

// Fills as much of a caller's struct as it has, and keeps its size.
template <class T>
void write_sized(T* structure, const char* name, T value) {
  const size_t size = check_size(structure, name);
  value.size = structure->size;
  std::memcpy(structure, &value, size);
}

}  // namespace gemm8::detail
