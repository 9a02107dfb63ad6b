/* Prints what must not depend on how gemm8 was built. Fails if the float mode has been changed. */
#include <stdio.h>

int print_results(void);

int main(void) {
  volatile float tiny = 1e-38F;
  if (tiny / 2 == 0) {
    fputs("denormal numbers are flushed to zero\n", stderr);
    return 1;
  }
  return print_results();
}
