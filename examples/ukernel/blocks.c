/* C = A B in blocks of one's own, with all memory from the caller. */
#define _POSIX_C_SOURCE 200112L /* NOLINT(*-reserved-identifier,readability-identifier-naming) */
#include <gemm8/ukernel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { M = 40, N = 96, K = 256, ROWS = 20, COLUMNS = 48, DEPTH = 128 };

static void check(gemm8_status status) {
  if (status == GEMM8_OK) return;
  fprintf(stderr, "%s\n", gemm8_last_error());
  abort();
}

static void* allocate(size_t bytes) {
  void* memory = NULL;
  if (posix_memalign(&memory, 64, bytes) != 0) abort();
  return memory;
}

int main(void) {
  static uint8_t a[M][K];
  static int8_t b[K][N];
  static int32_t c[M][N], whole[M][N], sums[ROWS][COLUMNS];
  for (int k = 0; k < K; ++k) {
    for (int i = 0; i < M; ++i) a[i][k] = (uint8_t)(i * 31 + k * 7);
    for (int j = 0; j < N; ++j) b[k][j] = (int8_t)((j * 13 + k * 5) % 256 - 128);
  }

  /* Once: a kernel for blocks of up to ROWS rows, and its memory. */
  gemm8_matmul_desc desc = {.size = sizeof desc,
                            .m = ROWS,
                            .n = N,
                            .k = K,
                            .a = {.data = a, .type = GEMM8_U8},
                            .b = {.data = b, .type = GEMM8_S8},
                            .c = {.data = c, .type = GEMM8_S32}};
  gemm8_ukernel* kernel = NULL;
  gemm8_ukernel_info info = {.size = sizeof info};
  check(gemm8_ukernel_create(&desc, NULL, &kernel));
  check(gemm8_ukernel_get_info(kernel, &info));
  void* packed_a = allocate(info.packed_a_bytes);
  void* packed_b = allocate(info.packed_b_bytes);
  void* workspace = allocate(info.workspace_bytes);
  check(gemm8_ukernel_pack_b(kernel, &(gemm8_block){.columns = N, .depth = K}, &desc.b, packed_b));

  /* On each thread: any share of the blocks. */
  gemm8_ukernel_worker* worker = NULL;
  gemm8_block block = {.rows = ROWS, .columns = COLUMNS, .depth = DEPTH};
  desc.m = M;
  check(gemm8_ukernel_begin(kernel, &desc, workspace, info.workspace_bytes, &worker));
  for (block.row = 0; block.row < M; block.row += ROWS) {
    check(gemm8_ukernel_pack_a(worker, &block, packed_a));
    for (block.column = 0; block.column < N; block.column += COLUMNS) {
      for (block.first_k = 0; block.first_k < K; block.first_k += DEPTH) {
        check(gemm8_ukernel_run(worker, &block, packed_a, packed_b, sums));
      }
    }
  }
  gemm8_ukernel_end(worker);

  gemm8_ukernel_destroy(kernel);
  free(packed_a);
  free(packed_b);
  free(workspace);

  desc.c.data = whole;
  check(gemm8_matmul(&desc, NULL));
  printf("C[0][0] = %d; in one call, %d\n", c[0][0], whole[0][0]);
  return memcmp(c, whole, sizeof c) == 0 ? 0 : 1;
}
