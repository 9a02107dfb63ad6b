// Inside the library a failure is an exception; at the C boundary it becomes a status.
#pragma once

#include "gemm8/gemm8.h"

namespace gemm8::detail {

// Sets this thread's message and throws.
[[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] void fail(gemm8_status status,
                                                             const char* format, ...);

// The status for the exception in flight. Sets the message if fail() has not.
[[gnu::cold]] gemm8_status current_status();

// This thread's latest message.
const char* last_message();

}  // namespace gemm8::detail
