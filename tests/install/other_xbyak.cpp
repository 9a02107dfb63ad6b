// A program with a generator of its own, built with the macros that oneDNN gives xbyak.
#define XBYAK_USE_MMAP_ALLOCATOR
#define XBYAK_NO_EXCEPTION
#include <gemm8/gemm8.h>
#include <xbyak/xbyak.h>

#include <cstdint>

int main() {
  Xbyak::CodeGenerator code;
  code.mov(code.eax, 7);
  code.ret();
  const uint8_t a = 200;
  const int8_t b = -3;
  int32_t c = 0;
  gemm8_gemm(GEMM8_ROW_MAJOR, GEMM8_NO_TRANS, GEMM8_NO_TRANS, 1, 1, 1, GEMM8_U8, &a, 1, 0, GEMM8_S8,
             &b, 1, 0, &c, 1);
  return code.getCode<int (*)()>()() == 7 && c == -600 ? 0 : 1;
}
