/* A program written for MKL and oneDNN, with their headers. It prints a line for each call, and
 * the lines must be the same whichever library answers. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <dnnl.h>
#include <mkl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kCapacity = 128 * 128, kCases = 800 };

/* One side stays within 7 bits, or the real libraries would saturate on AVX2. */
static uint8_t wide[kCapacity];
static int8_t narrow[kCapacity];
static int32_t old_c[kCapacity], c[kCapacity], co[kCapacity];
static int refused_position;
/* With offsets, oneDNN's s8s8 passes through f32, so it sits out the round of large results. */
static int has_large_results;

void xerbla(const char* entry, const int* position, const int length) {
  /* MKL's inner layer, which catches CblasConjTrans, has other names and numbers. */
  refused_position = strncmp(entry, "cblas_", 6) == 0 && length > 6 ? *position : -1;
}

static int below(int limit) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (int)((state >> 33) % (uint64_t)limit);
}

/* Prints a hash of all of C, padding included, and puts the old C back. */
static void finish_line(void) {
  uint32_t hash = 0;
  for (int i = 0; i < kCapacity; ++i) hash = hash * 16777619U + (uint32_t)c[i];
  printf(" -> %08x\n", hash);
  memcpy(c, old_c, sizeof c);
}

typedef struct {
  int layout, trans_a, trans_b, offset, m, n, k, lda, ldb, ldc, ao, bo;
  float alpha, beta;
} Call;

static Call random_call(int layout) {
  static const float alphas[] = {1, 1, 1, 1, 0, 2, -1, 0.5F, 0.125F, 0.3F, -2.7F};
  static const float betas[] = {0, 0, 1, 1, 9, -1, 0.5F, 1.7F};
  const int limit = below(2) ? 8 : 120;
  Call call = {.layout = layout};
  call.trans_a = CblasNoTrans + below(2);
  call.trans_b = CblasNoTrans + below(2);
  call.offset = CblasRowOffset + below(3);
  call.m = below(limit);
  call.n = below(limit);
  call.k = 1 + below(limit); /* at 0, MKL reports an internal error on some CPUs */
  const int by_rows = layout == CblasRowMajor;
  call.lda = (by_rows == (call.trans_a == CblasNoTrans) ? call.k : call.m) + below(4);
  call.ldb = (by_rows == (call.trans_b == CblasNoTrans) ? call.n : call.k) + below(4);
  call.ldc = (by_rows ? call.n : call.m) + below(4);
  call.ao = below(2) ? below(256) - 128 : 0;
  call.bo = below(2) ? below(256) - 128 : 0;
  call.alpha = alphas[below(sizeof alphas / sizeof *alphas)];
  call.beta = betas[below(sizeof betas / sizeof *betas)];
  return call;
}

static void start_line(const char* entry, Call x) {
  printf("%s %d %d %d %d mnk=%d,%d,%d ld=%d,%d,%d ao=%d bo=%d alpha=%g beta=%g", entry, x.layout,
         x.trans_a, x.trans_b, x.offset, x.m, x.n, x.k, x.lda, x.ldb, x.ldc, x.ao, x.bo, x.alpha,
         x.beta);
  refused_position = 0;
}

static void finish_mkl_line(Call x) {
  const int is_conjugate = x.trans_a == CblasConjTrans || x.trans_b == CblasConjTrans;
  printf(" refused=%d", is_conjugate ? refused_position != 0 : refused_position);
  finish_line();
}

static const void* a_of(Call x) { return x.layout == CblasRowMajor ? (void*)wide : narrow; }
static const void* b_of(Call x) { return x.layout == CblasRowMajor ? (void*)narrow : wide; }

static void call_mkl(Call x) {
  start_line("gemm", x);
  cblas_gemm_s8u8s32(x.layout, x.trans_a, x.trans_b, x.offset, x.m, x.n, x.k, x.alpha, a_of(x),
                     x.lda, x.ao, b_of(x), x.ldb, x.bo, x.beta, c, x.ldc, co);
  finish_mkl_line(x);
}

static void* pack(Call x, int identifier, int trans, const void* source, int ld) {
  void* buffer = malloc(1 + cblas_gemm_s8u8s32_pack_get_size(identifier, x.m, x.n, x.k));
  printf(" size:%d", refused_position);
  refused_position = 0;
  cblas_gemm_s8u8s32_pack(x.layout, identifier, trans, x.m, x.n, x.k, source, ld, buffer);
  printf(" pack:%d", refused_position);
  return buffer;
}

static void call_mkl_packed(Call x, int pack_a, int pack_b) {
  start_line("compute", x);
  printf(" packed=%d%d", pack_a, pack_b);
  void* a = pack_a ? pack(x, CblasAMatrix, x.trans_a, a_of(x), x.lda) : NULL;
  void* b = pack_b && !refused_position ? pack(x, CblasBMatrix, x.trans_b, b_of(x), x.ldb) : NULL;
  if (!refused_position) {
    cblas_gemm_s8u8s32_compute(x.layout, a ? CblasPacked : x.trans_a, b ? CblasPacked : x.trans_b,
                               x.offset, x.m, x.n, x.k, x.alpha, a ? a : a_of(x), x.lda, x.ao,
                               b ? b : b_of(x), x.ldb, x.bo, x.beta, c, x.ldc, co);
  }
  free(a);
  free(b);
  finish_mkl_line(x);
}

static char letter(const char* letters, int index) {
  const int count = (int)strlen(letters) / 2;
  return index >= 0 && index < count ? letters[2 * index + below(2)] : '?';
}

/* oneDNN's s8s8 rounds a fractional result in two parts, so it can be 1 off. Puts the old value
 * back in each element that is that close to the formula, and counts the others. */
static int take_back_close_results(Call x, const int8_t* a, const int8_t* b) {
  int far = 0;
  for (int i = 0; i < x.m; ++i) {
    for (int j = 0; j < x.n; ++j) {
      int sum = 0;
      for (int p = 0; p < x.k; ++p) {
        sum += (a[x.trans_a == CblasTrans ? p * x.lda + i : i * x.lda + p] - x.ao) *
               (b[x.trans_b == CblasTrans ? j * x.ldb + p : p * x.ldb + j] - x.bo);
      }
      const int at = i * x.ldc + j;
      const int co_at = x.offset == CblasRowOffset ? j : x.offset == CblasColOffset ? i : 0;
      const double error = (double)x.alpha * sum + (double)x.beta * old_c[at] + co[co_at] - c[at];
      if (error < -1.5 || error > 1.5)
        ++far;
      else
        c[at] = old_c[at];
    }
  }
  return far;
}

static void call_onednn(Call x) {
  const char trans_a = letter("NnTtCc", x.trans_a - CblasNoTrans);
  const char trans_b = letter("NnTtCc", x.trans_b - CblasNoTrans);
  const char offset = letter("RrCcFf", x.offset - CblasRowOffset);
  start_line("u8s8", x);
  printf(" status=%d", dnnl_gemm_u8s8s32(trans_a, trans_b, offset, x.m, x.n, x.k, x.alpha, wide,
                                         x.lda, x.ao, narrow, x.ldb, x.bo, x.beta, c, x.ldc, co));
  finish_line();
  if (has_large_results) return;
  start_line("s8s8", x);
  const int status =
      dnnl_gemm_s8s8s32(trans_a, trans_b, offset, x.m, x.n, x.k, x.alpha, (int8_t*)wide, x.lda,
                        x.ao, narrow, x.ldb, x.bo, x.beta, c, x.ldc, co);
  printf(" status=%d", status);
  if (status == 0 && x.k > 0 && (x.alpha != (int)x.alpha || x.beta != (int)x.beta)) {
    printf(" far=%d", take_back_close_results(x, (int8_t*)wide, narrow));
  }
  finish_line();
}

static void call_all(Call x) {
  call_mkl(x);
  const int packed = below(4);
  call_mkl_packed(x, packed & 1, packed >> 1);
  if (x.layout == CblasRowMajor) call_onednn(x);
}

static void spoil(Call* x) {
  int* const fields[] = {&x->layout, &x->trans_a, &x->trans_b, &x->offset, &x->m,
                         &x->n,      &x->k,       &x->lda,     &x->ldb,    &x->ldc};
  const int field = below(10);
  if (field >= 7) {
    *fields[field] -= 4;
  } else {
    *fields[field] = (field == 1 || field == 2) && below(2) ? CblasConjTrans : -1;
  }
}

static int print_providers(void) {
  static const char* const entries[] = {
      "cblas_gemm_s8u8s32", "cblas_gemm_s8u8s32_compute", "cblas_gemm_s8u8s32_pack",
      "dnnl_gemm_u8s8s32",  "dnnl_gemm_s8s8s32",          "cblas_gemm_s8u8s32_pack_get_size"};
  for (size_t i = 0; i < sizeof entries / sizeof *entries; ++i) {
    Dl_info info;
    if (!dladdr(dlsym(RTLD_DEFAULT, entries[i]), &info)) return 1;
    puts(info.dli_fname);
  }
  return 0;
}

static void run_round(int result_bits) {
  has_large_results = result_bits > 24;
  for (int i = 0; i < kCapacity; ++i) {
    wide[i] = (uint8_t)below(256);
    narrow[i] = (int8_t)(below(128) - 64);
    c[i] = old_c[i] = below(2 << result_bits) - (1 << result_bits);
    co[i] = below(2 << result_bits) - (1 << result_bits);
  }
  for (int i = 0; i < kCases; ++i) {
    Call call = random_call(CblasRowMajor + below(2));
    call_all(call);
    if (below(3) != 0) continue;
    spoil(&call);
    call_all(call);
  }
  Call without_depth = random_call(CblasRowMajor);
  without_depth.m = without_depth.n = without_depth.lda = without_depth.ldb = without_depth.ldc = 5;
  without_depth.k = 0;
  call_onednn(without_depth);
}

int main(int argc, char** argv) {
  if (argc > 1 && strcmp(argv[1], "providers") == 0) return print_providers();
  run_round(4);
  run_round(26);
  return 0;
}
