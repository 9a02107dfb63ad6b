/* Opens the files that the first release saved, in the current directory, and checks all that they
 * hold. Linked with that release and given the argument "save", this program wrote them. */
#include <string.h>

#include "require.h"

/* Tails in K and N, and several panels. */
enum { kM = 5, kK = 37, kN = 70, kCount = 2 };
enum { kSide = 5, kTaps = 3, kOutputSide = kSide - kTaps + 1, kChannels = 18 };

static uint8_t a[kSide * kSide * kChannels], b[kCount * kK * kN];
static float scales[kCount * kN], bias[kCount * kN];
static int32_t zero_points[kCount * kN];
static int is_saving;

static void fill_operands(void) {
  uint32_t state = 1;
  for (size_t i = 0; i < sizeof a + sizeof b; ++i) {
    state = state * 1664525U + 1013904223U;
    *(i < sizeof a ? &a[i] : &b[i - sizeof a]) = (uint8_t)(state >> 24);
  }
  /* With these, every float step is exact. */
  for (int j = 0; j < kCount * kN; ++j) {
    scales[j] = 1.0F / (float)(1 << j % 3);
    bias[j] = (float)(j - 50);
    zero_points[j] = j % 11 - 3;
  }
}

static int value_of(uint8_t byte, gemm8_type type) {
  return type == GEMM8_U8 ? byte : (int8_t)byte;
}

/* Consumes `fresh`, which is what this library packs from the same operands. */
static gemm8_packed* open_saved(const char* name, gemm8_packed* fresh) {
  if (is_saving) REQUIRE_OK(gemm8_packed_save(fresh, name));
  gemm8_packed_destroy(fresh);
  printf("%s\n", name);
  gemm8_packed* loaded = NULL;
  REQUIRE_OK(gemm8_packed_load(name, &loaded));
  return loaded;
}

static gemm8_packed* open_as_bytes(const char* name) {
  static char bytes[1 << 16];
  FILE* file = fopen(name, "rb");
  REQUIRE(file != NULL);
  const size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  gemm8_packed* packed = NULL;
  REQUIRE_OK(gemm8_packed_deserialize(bytes, size, 0, &packed));
  return packed;
}

/* Consumes `packed`. */
static void check_matrices(gemm8_packed* packed, gemm8_type type, int64_t count, int has_vectors) {
  static const int64_t kOne = 1, kBStep = (int64_t)kK * kN, kCStep = (int64_t)kM * kN;
  uint8_t unpacked[sizeof b] = {0};
  const gemm8_output target = {.data = unpacked, .type = type, .batch_strides = &kBStep};
  REQUIRE_OK(gemm8_unpack(packed, &target));
  REQUIRE(memcmp(unpacked, b, count * kBStep) == 0);

  float c[kCount][kM][kN];
  gemm8_matmul_desc desc = {.size = sizeof desc, .m = kM, .n = kN, .k = kK, .packed_b = packed};
  const int32_t a_zero_point = 9; /* so that the saved column sums count */
  desc.a = (gemm8_matrix){.data = a, .type = GEMM8_U8};
  desc.a_zero_point = (gemm8_operand){.data = &a_zero_point, .form = GEMM8_SCALAR};
  desc.b.batch_strides = &kOne;
  desc.c = (gemm8_output){.data = c, .type = GEMM8_F32, .batch_strides = &kCStep};
  desc.batch_rank = 1;
  desc.batch_dims = &count;
  REQUIRE_OK(gemm8_matmul(&desc, NULL));
  for (int column = 0; column < count * kN; ++column) {
    const int member = column / kN, j = column % kN;
    const int zero_point = has_vectors ? zero_points[column] : 0;
    for (int i = 0; i < kM; ++i) {
      int sum = 0;
      for (int k = 0; k < kK; ++k) {
        sum += (a[i * kK + k] - a_zero_point) *
               (value_of(b[(member * kK + k) * kN + j], type) - zero_point);
      }
      REQUIRE(c[member][i][j] ==
              (has_vectors ? (float)sum * scales[column] + bias[column] : (float)sum));
    }
  }
  gemm8_packed_destroy(packed);
}

static gemm8_operand per_column(const void* values) {
  static const int64_t kStep = kN;
  return (gemm8_operand){.data = values, .form = GEMM8_PER_COLUMN, .batch_strides = &kStep};
}

static void matrices(const char* name, gemm8_type type, int64_t count, int has_vectors) {
  const int64_t step = (int64_t)kK * kN;
  gemm8_pack_desc desc = {.size = sizeof desc, .k = kK, .n = kN, .count = count};
  desc.b = (gemm8_matrix){.data = b, .type = type, .batch_strides = &step};
  if (has_vectors) {
    desc.scale = per_column(scales);
    desc.zero_point = per_column(zero_points);
    desc.bias = per_column(bias);
  }
  gemm8_packed* fresh = NULL;
  REQUIRE_OK(gemm8_pack(&desc, &fresh));
  check_matrices(open_saved(name, fresh), type, count, has_vectors);
  check_matrices(open_as_bytes(name), type, count, has_vectors);
}

static void filter(const char* name, gemm8_type type, int groups, int outputs) {
  float y[kOutputSide * kOutputSide * 2 * kChannels];
  gemm8_convolution_desc desc = {.size = sizeof desc, .batch = 1, .groups = groups};
  desc.height = desc.width = kSide;
  desc.kernel_height = desc.kernel_width = kTaps;
  desc.in_channels = kChannels;
  desc.out_channels = outputs;
  desc.input = (gemm8_matrix){.data = a, .type = GEMM8_U8};
  desc.output = (gemm8_output){.data = y, .type = GEMM8_F32};
  gemm8_convolution_desc plain = desc;
  plain.filter = b;
  plain.filter_type = type;
  plain.filter_scale = per_column(scales);
  plain.filter_zero_point = per_column(zero_points);
  gemm8_packed* packed = NULL;
  REQUIRE_OK(gemm8_pack_filter(&plain, &packed));
  desc.packed_filter = packed = open_saved(name, packed);
  REQUIRE_OK(gemm8_convolution(&desc, NULL));
  gemm8_packed_destroy(packed);

  const int depth = kChannels / groups;
  for (int at = 0; at < kOutputSide * kOutputSide * outputs; ++at) {
    const int channel = at % outputs, pixel = at / outputs;
    const int first_input = channel / (outputs / groups) * depth;
    int sum = 0;
    for (int tap = 0; tap < kTaps * kTaps; ++tap) {
      const int row = pixel / kOutputSide + tap / kTaps, column = pixel % kOutputSide + tap % kTaps;
      for (int i = 0; i < depth; ++i) {
        const int weight = value_of(b[(channel * kTaps * kTaps + tap) * depth + i], type);
        sum += a[(row * kSide + column) * kChannels + first_input + i] *
               (weight - zero_points[channel]);
      }
    }
    REQUIRE(y[at] == (float)sum * scales[channel]);
  }
}

int main(int argc, char** argv) {
  is_saving = argc == 2 && strcmp(argv[1], "save") == 0;
  fill_operands();
  for (gemm8_isa isa = GEMM8_ISA_AMX; isa >= GEMM8_ISA_PORTABLE; --isa) {
    REQUIRE_OK(gemm8_set_max_isa(isa));
    matrices("s8.gemm8", GEMM8_S8, 1, 0);
    matrices("u8_two_with_vectors.gemm8", GEMM8_U8, kCount, 1);
    filter("filter_dense.gemm8", GEMM8_S8, 1, 20);
    filter("filter_grouped.gemm8", GEMM8_U8, 3, 15);
    filter("filter_depthwise.gemm8", GEMM8_S8, kChannels, kChannels);
    filter("filter_depthwise_u8.gemm8", GEMM8_U8, kChannels, kChannels);
    filter("filter_depthwise_twice.gemm8", GEMM8_S8, kChannels, 2 * kChannels);
  }
  return 0;
}
