/* Checks that end the program, for tests that may use nothing but gemm8's public headers. */
#pragma once

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stdio.h>
#include <stdlib.h>

#include "gemm8/gemm8.h"

static inline void require(int holds, const char* condition, int line) {
  if (holds != 0) return;
  fprintf(stderr, "line %d: %s is false; latest error: %s\n", line, condition, gemm8_last_error());
  exit(1);
}

#define REQUIRE(condition) require((condition) ? 1 : 0, #condition, __LINE__)
#define REQUIRE_OK(call) REQUIRE((call) == GEMM8_OK)

#ifdef RELEASED_HEADERS
/* Fails to compile if the include path leads to today's header. */
typedef char has_the_released_context[sizeof(gemm8_context) == 64 ? 1 : -1];
#endif
/* NOLINTEND(modernize-*) */
