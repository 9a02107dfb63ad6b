/* Prints how many threads the process has after a product that asks for two. */
#include <dirent.h>
#include <gemm8/gemm8.h>
#include <stdio.h>
#include <string.h>

enum { kSide = 512 };

static uint8_t ones[kSide * kSide];
static int32_t c[kSide * kSide];

int main(void) {
  memset(ones, 1, sizeof ones);
  gemm8_set_num_threads(2);
  gemm8_gemm(GEMM8_ROW_MAJOR, GEMM8_NO_TRANS, GEMM8_NO_TRANS, kSide, kSide, kSide, GEMM8_U8, ones,
             kSide, 0, GEMM8_S8, ones, kSide, 0, c, kSide);
  for (int i = 0; i < kSide * kSide; ++i) {
    if (c[i] != kSide) return 1;
  }
  int threads = 0;
  DIR* tasks = opendir("/proc/self/task");
  if (tasks == NULL) return 1;
  for (const struct dirent* task; (task = readdir(tasks)) != NULL;)
    threads += task->d_name[0] != '.';
  printf("%d\n", threads);
  return closedir(tasks);
}
