/* Every entry of the first release that takes a struct with a size. Each such struct ends at a page
 * that cannot be touched, so a library that reads or writes a later field crashes. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "require.h"

#define NEW(type) ((type*)new_sized(sizeof(type)))

static void* new_sized(size_t size) {
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  char* pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
  return memcpy(pages + page - size, &size, sizeof size);
}

static const uint8_t kA[2][3] = {{255, 255, 1}, {0, 2, 3}};
static const int8_t kB[3][2] = {{127, -128}, {127, -128}, {5, 7}};
static const int32_t kProduct[2][2] = {{64775, -65273}, {269, -235}};
static int32_t c[2][2];

/* Clears c for the next call. */
static int holds_the_product(void) {
  const int is_right = memcmp(c, kProduct, sizeof c) == 0;
  memset(c, 0, sizeof c);
  return is_right;
}

static void count_kernel(void* count, const char* name, const void* code, size_t code_size) {
  REQUIRE(name != NULL && code != NULL && code_size > 0);
  ++*(int*)count;
}

/* Only x86-64 has generated kernels. */
#ifdef __x86_64__
#define REQUIRE_KERNELS(entry, desc)                               \
  do {                                                             \
    int count = 0;                                                 \
    REQUIRE_OK(entry(desc, GEMM8_ISA_AVX2, count_kernel, &count)); \
    REQUIRE(count > 0);                                            \
  } while (0)
#else
#define REQUIRE_KERNELS(entry, desc) (void)count_kernel
#endif

static gemm8_matmul_desc* new_product(void) {
  gemm8_matmul_desc* desc = NEW(gemm8_matmul_desc);
  desc->m = desc->n = 2;
  desc->k = 3;
  desc->a = (gemm8_matrix){.data = kA, .type = GEMM8_U8};
  desc->b = (gemm8_matrix){.data = kB, .type = GEMM8_S8};
  desc->c = (gemm8_output){.data = c, .type = GEMM8_S32};
  return desc;
}

static void products(const gemm8_context* context) {
  const gemm8_matmul_desc* desc = new_product();
  size_t bytes = 0;
  REQUIRE_OK(gemm8_matmul_workspace_size(desc, context, &bytes));
  REQUIRE_OK(gemm8_matmul(desc, context));
  REQUIRE(holds_the_product());
  REQUIRE_KERNELS(gemm8_matmul_kernels, desc);

  const void* const each_a[] = {kA};
  void* const each_c[] = {c};
  const gemm8_group group = {.desc = desc, .count = 1, .a = each_a, .c = each_c};
  REQUIRE_OK(gemm8_matmul_groups_workspace_size(&group, 1, context, &bytes));
  REQUIRE_OK(gemm8_matmul_groups(&group, 1, context));
  REQUIRE(holds_the_product());

  REQUIRE_OK(gemm8_gemm(GEMM8_ROW_MAJOR, GEMM8_NO_TRANS, GEMM8_NO_TRANS, 2, 2, 3, GEMM8_U8, kA, 3,
                        0, GEMM8_S8, kB, 2, 0, c[0], 2));
  REQUIRE(holds_the_product());
}

static void packed_weights_and_plans(const gemm8_context* context) {
  gemm8_matmul_desc* desc = new_product();
  gemm8_pack_desc* source = NEW(gemm8_pack_desc);
  source->k = desc->k;
  source->n = desc->n;
  source->b = desc->b;
  size_t bytes = 0;
  gemm8_packed* packed = NULL;
  REQUIRE_OK(gemm8_pack_size(source, &bytes));
  REQUIRE_OK(gemm8_pack(source, &packed));
  gemm8_packed_info* info = NEW(gemm8_packed_info);
  REQUIRE_OK(gemm8_packed_get_info(packed, info));
  REQUIRE(info->size == sizeof *info && info->bytes == bytes && info->column_sums[1] == -249);

  desc->b.data = NULL;
  desc->packed_b = packed;
  gemm8_plan* plan = NULL;
  REQUIRE_OK(gemm8_plan_create(desc, context, &plan));
  REQUIRE_OK(gemm8_plan_workspace_size(plan, 2, &bytes));
  REQUIRE_OK(gemm8_plan_run(plan, 2, kA, c, context));
  REQUIRE(holds_the_product());
  REQUIRE_OK(gemm8_plan_run_desc(plan, desc, context));
  REQUIRE(holds_the_product());
  gemm8_plan_destroy(plan);
  gemm8_packed_destroy(packed);
}

static void passes(const gemm8_context* context) {
  static const float kScale = 0.5F;
  static const gemm8_post_op kRelu = {.op = GEMM8_OP_RELU};
  float y[4] = {1, 1, 1, 1};
  gemm8_elementwise_desc* desc = NEW(gemm8_elementwise_desc);
  desc->m = desc->n = 2;
  desc->input = (gemm8_matrix){.data = kProduct, .type = GEMM8_S32};
  desc->output = (gemm8_output){.data = y, .type = GEMM8_F32};
  desc->scale = (gemm8_operand){.data = &kScale, .form = GEMM8_SCALAR};
  desc->epilogue = (gemm8_epilogue){.post_ops = &kRelu, .post_op_count = 1};
  size_t bytes = 0;
  REQUIRE_OK(gemm8_elementwise_workspace_size(desc, context, &bytes));
  REQUIRE_OK(gemm8_elementwise(desc, context));
  REQUIRE(y[0] == 32387.5F && y[1] == 0 && y[2] == 134.5F && y[3] == 0);
  REQUIRE_KERNELS(gemm8_elementwise_kernels, desc);
}

/* The same product, as two pixels under a 1 x 1 filter. */
static void convolutions(const gemm8_context* context) {
  static const int8_t kFilter[2][3] = {{127, 127, 5}, {-128, -128, 7}};
  gemm8_convolution_desc* desc = NEW(gemm8_convolution_desc);
  desc->batch = desc->height = desc->kernel_height = desc->kernel_width = 1;
  desc->width = desc->out_channels = 2;
  desc->in_channels = 3;
  desc->input = (gemm8_matrix){.data = kA, .type = GEMM8_U8};
  desc->filter = kFilter;
  desc->filter_type = GEMM8_S8;
  desc->output = (gemm8_output){.data = c, .type = GEMM8_S32};
  int64_t height = 0, width = 0;
  size_t bytes = 0;
  REQUIRE_OK(gemm8_convolution_output_size(desc, &height, &width));
  REQUIRE(height == 1 && width == 2);
  REQUIRE_OK(gemm8_convolution_workspace_size(desc, context, &bytes));
  REQUIRE_OK(gemm8_convolution(desc, context));
  REQUIRE(holds_the_product());
  REQUIRE_KERNELS(gemm8_convolution_kernels, desc);

  gemm8_packed* packed = NULL;
  REQUIRE_OK(gemm8_pack_filter(desc, &packed));
  desc->filter = NULL;
  desc->packed_filter = packed;
  REQUIRE_OK(gemm8_convolution(desc, context));
  REQUIRE(holds_the_product());
  gemm8_packed_destroy(packed);
}

static void reports(gemm8_isa isa) {
  gemm8_call_info* call = NEW(gemm8_call_info);
  REQUIRE_OK(gemm8_get_last_call(call));
  REQUIRE(call->size == sizeof *call && call->isa == isa && call->threads == 1);
  gemm8_host_info* host = NEW(gemm8_host_info);
  REQUIRE_OK(gemm8_get_host_info(host));
  REQUIRE(host->size == sizeof *host && host->l1_bytes > 0 && host->cpu_name != NULL);
}

int main(void) {
  gemm8_context* context = NEW(gemm8_context);
  for (context->isa = GEMM8_ISA_PORTABLE; context->isa <= GEMM8_ISA_AMX; ++context->isa) {
    if (gemm8_isa_obstacle(context->isa) != NULL) continue;
    products(context);
    packed_weights_and_plans(context);
    passes(context);
    convolutions(context);
    reports(context->isa);
  }
  return 0;
}
