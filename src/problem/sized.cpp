#include "src/problem/sized.hpp"

namespace gemm8::detail {

void check_other_size(const void* structure, size_t size, size_t least_size, size_t known_size,
                      const char* name) {
  constexpr size_t kMostBytes = 4096;  // anything larger is a field that was never set
  if (size < least_size || size > kMostBytes) {
    fail(GEMM8_INVALID_ARGUMENT, "%s->size is %zu; set it to the size of the structure, %zu", name,
         size, known_size);
  }
  const auto* bytes = static_cast<const unsigned char*>(structure);
  const auto is_set = [](unsigned char byte) { return byte != 0; };
  if (size > known_size && std::any_of(bytes + known_size, bytes + size, is_set)) {
    fail(GEMM8_UNSUPPORTED, "%s sets fields of a later version (size %zu; this one knows %zu)",
         name, size, known_size);
  }
}

}  // namespace gemm8::detail
