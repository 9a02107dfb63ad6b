// Memory for generated code. It is written, then made executable, and is never both at once.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>

namespace gemm8::detail {

constexpr size_t kPageBytes = 4096;

// A copy of `code` at the start of its own pages; null if the system refuses to execute them.
std::shared_ptr<const void> map_code(std::span<const uint8_t> code);

// Set for good at the first refusal, which may come late: a server can lock itself down at any
// time.
inline std::atomic<bool> code_was_refused{false};

// Tries it, the first time.
bool may_execute_code();

}  // namespace gemm8::detail
