/* Checksums of results that fast math would change: each post-op, over floats of every kind. */
#include <gemm8/gemm8.h>
#include <stdio.h>

enum { kRows = 64, kColumns = 1024, kCount = kRows * kColumns };

static uint32_t input[kCount], output[kCount]; /* the bits of floats */

static void print_checksum(const char* name, int number, gemm8_status status, int count) {
  uint32_t sum = 0;
  for (int i = 0; i < count; ++i) sum = sum * 31 + output[i];
  printf("%s %d: status %d, %08x\n", name, number, status, (unsigned)sum);
}

static void print_post_ops(void) {
  const float operand = 0.3F;
  gemm8_post_op op = {.alpha = 0.7F, .beta = 1.3F};
  gemm8_elementwise_desc pass = {.size = sizeof pass,
                                 .m = kRows,
                                 .n = kColumns,
                                 .input = {input, GEMM8_F32},
                                 .output = {output, GEMM8_F32},
                                 .epilogue = {.post_ops = &op, .post_op_count = 1}};
  for (op.op = 1; op.op <= GEMM8_OP_MISH; ++op.op) {
    /* Each takes the first of these sets of parameters that it accepts. */
    gemm8_status status = GEMM8_INVALID_ARGUMENT;
    for (int set = 0; set < 4 && status != GEMM8_OK; ++set) {
      const gemm8_operand none = {0}, scalar = {&operand, GEMM8_F32, GEMM8_SCALAR};
      op.alpha = set < 2 ? 0.7F : 0;
      op.beta = set < 1 ? 1.3F : 0;
      op.operand = set == 3 ? scalar : none;
      status = gemm8_elementwise(&pass, NULL);
    }
    print_checksum("post-op", op.op, status, kCount);
  }
}

int print_results(void) {
  const gemm8_matrix values = {input, GEMM8_F32};
  const gemm8_isa isas[] = {GEMM8_ISA_AUTO, GEMM8_ISA_PORTABLE};
  for (uint32_t i = 0; i < kCount; ++i) input[i] = i << 16 | (i % 4 == 0 ? 0 : i * 40503 % 65536);
  for (int i = 0; i < 2; ++i) {
    if (gemm8_set_max_isa(isas[i]) != GEMM8_OK) return 1;
    print_post_ops();
    for (gemm8_range range = GEMM8_RANGE_SYMMETRIC; range <= GEMM8_RANGE_ASYMMETRIC; ++range) {
      const gemm8_status status = gemm8_find_quantization(
          kRows, kColumns, &values, range, GEMM8_PER_ROW, (float*)output, (int32_t*)output + kRows);
      print_checksum("range", range, status, 2 * kRows);
    }
  }
  /* An error needs exceptions inside the library. */
  return gemm8_elementwise(NULL, NULL) == GEMM8_INVALID_ARGUMENT ? 0 : 1;
}
