// Files as packed weights need them: mapped whole, or replaced whole.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>

namespace gemm8::detail {

struct MappedFile {
  std::shared_ptr<const void> data;  // null for an empty file
  size_t size = 0;
};

bool is_readable(const char* path);

// Read-only, and shared with every other process that maps it.
MappedFile map_file(const char* path);

// Whatever happens, even a power cut, `path` holds either what it held or all the parts. Those who
// have mapped the old file keep it.
void replace_file(const char* path, std::initializer_list<std::span<const std::byte>> parts);

}  // namespace gemm8::detail
