/* gemm8: exact int8 matrix products with a fused epilogue. This is the C ABI (C99).
 *
 *   acc = sum over k of (A[i,k] - za) * (B[k,j] - zb) + offset + old C    an exact integer
 *   x   = fma(float(acc), sa * sb, bias)                                  f32 from here on
 *   x   = post-ops(x)
 *   C   = convert(x), or saturate(round(x / sc) + zc)
 *
 * The same call gives the same bytes on every CPU and at every thread count.
 * Zero-fill each descriptor and set its `size`; a field left at zero takes its default. Structs
 * with a `size` may gain fields at their end, and every size that was ever released is accepted.
 * A call that fails leaves its output untouched and its reason in gemm8_last_error().
 * Every function may be called from any number of threads at once. */
#ifndef GEMM8_GEMM8_H
#define GEMM8_GEMM8_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include <stddef.h>
#include <stdint.h>

#define GEMM8_VERSION_MAJOR 0
#define GEMM8_VERSION_MINOR 1
#define GEMM8_VERSION_PATCH 0

#define GEMM8_API __attribute__((visibility("default")))

#define GEMM8_MAX_DIMENSION 2147483647 /* of m, n and k */
#define GEMM8_MAX_POST_OPS 16
#define GEMM8_MAX_BATCH_RANK 10
#define GEMM8_MAX_THREADS 1024

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Status ------------------------------------------------------------------------------- */

typedef int32_t gemm8_status;
enum {
  GEMM8_OK = 0,
  GEMM8_INVALID_ARGUMENT = 1,
  GEMM8_UNSUPPORTED = 2, /* well formed, but not on this host or in this version */
  GEMM8_OUT_OF_MEMORY = 3,
  GEMM8_IO_ERROR = 4,   /* errno holds the cause */
  GEMM8_BAD_FORMAT = 5, /* packed weights that are truncated, corrupt or from a later version */
  GEMM8_INTERNAL_ERROR = 6
};

/* Why this thread's latest failed call failed. Valid until the thread's next failure. */
GEMM8_API const char* gemm8_last_error(void);
GEMM8_API const char* gemm8_version(void);

/* ---- Operands ----------------------------------------------------------------------------- */

typedef int32_t gemm8_type;
enum { GEMM8_U8 = 1, GEMM8_S8 = 2, GEMM8_S32 = 3, GEMM8_F32 = 4, GEMM8_BF16 = 5, GEMM8_F16 = 6 };

/* How many values an operand holds, for a result of m x n. */
typedef int32_t gemm8_form;
enum {
  GEMM8_SCALAR = 1,     /* one */
  GEMM8_PER_ROW = 2,    /* m, contiguous */
  GEMM8_PER_COLUMN = 3, /* n, contiguous */
  GEMM8_MATRIX = 4      /* m x n, with strides */
};

/* Element (i, j) is at data + i * row_stride + j * col_stride, in elements, at any alignment.
 * Row-major is {ld, 1} and column-major {1, ld}. Elements may not share an address. The stride
 * of a dimension of size 1 is never used and never checked. */
typedef struct gemm8_matrix {
  const void* data;
  gemm8_type type;
  int64_t row_stride;           /* 0: the rows follow one another */
  int64_t col_stride;           /* 0: 1 */
  const int64_t* batch_strides; /* one per batch dimension; 0 broadcasts. NULL: all 0 */
} gemm8_matrix;

typedef struct gemm8_output {
  void* data;
  gemm8_type type;
  int64_t row_stride;
  int64_t col_stride;
  const int64_t* batch_strides;
} gemm8_output;

/* Scales, zero points, biases and the like. Absent when `data` is NULL and `form` is 0. */
typedef struct gemm8_operand {
  const void* data;
  gemm8_type type; /* 0: s32 for zero points and offsets (u8 and s8 also do), else f32 (any does) */
  gemm8_form form;
  int64_t row_stride; /* both for GEMM8_MATRIX only, as in gemm8_matrix */
  int64_t col_stride;
  const int64_t* batch_strides;
  /* For a product's a_scale and a_zero_point, which then have a column for each k_group columns of
   * A, the last group perhaps short: a multiple of 4, or at least k. Elsewhere it must be 0. */
  int64_t k_group;
} gemm8_operand;

/* ---- The epilogue ------------------------------------------------------------------------- */

typedef int32_t gemm8_op;
enum {
  GEMM8_OP_RELU = 1,
  GEMM8_OP_LEAKY_RELU = 2, /* x > 0 ? x : alpha * x */
  GEMM8_OP_PRELU = 3,      /* x > 0 ? x : operand * x */
  GEMM8_OP_CLIP = 4,       /* to [alpha, beta]; NaN passes */
  GEMM8_OP_GELU_TANH = 5,
  GEMM8_OP_GELU_ERF = 6,
  GEMM8_OP_TANH = 7,
  GEMM8_OP_SIGMOID = 8,
  GEMM8_OP_SWISH = 9,        /* x * sigmoid(alpha * x) */
  GEMM8_OP_HARDSIGMOID = 10, /* fma(alpha, x, beta), clipped to [0, 1] */
  GEMM8_OP_HARDSWISH = 11,   /* x * hardsigmoid(x) */
  GEMM8_OP_ELU = 12,         /* x > 0 ? x : alpha * (exp(x) - 1) */
  GEMM8_OP_EXP = 13,
  GEMM8_OP_ABS = 14,
  GEMM8_OP_SQUARE = 15,
  GEMM8_OP_SQRT = 16,
  GEMM8_OP_ROUND = 17,       /* ties to even */
  GEMM8_OP_LINEAR = 18,      /* fma(x, alpha, beta) */
  GEMM8_OP_SCALE_SHIFT = 19, /* fma(x, operand, operand2); either may be absent */
  /* x OP t, where t is operand, or operand * operand2 rounded to f32 if that is present too.
   * MIN and MAX give NaN if x is NaN, and x if t is. */
  GEMM8_OP_ADD = 20,
  GEMM8_OP_SUB = 21,
  GEMM8_OP_MUL = 22,
  GEMM8_OP_DIV = 23,
  GEMM8_OP_MIN = 24,
  GEMM8_OP_MAX = 25,
  /* fma(old C - beta, alpha, x). operand.type, if set, reads C as another type of the same size. */
  GEMM8_OP_SUM = 26,
  GEMM8_OP_SOFTPLUS = 27, /* log(1 + exp(alpha * x)) / alpha; an alpha of 0 stands for 1 */
  GEMM8_OP_MISH = 28      /* x * tanh(softplus(x)) */
};

typedef struct gemm8_post_op {
  gemm8_op op;
  float alpha;
  float beta;
  gemm8_operand operand; /* any form. A matrix may be C itself, with C's strides and element size */
  gemm8_operand operand2;
} gemm8_post_op;

typedef struct gemm8_epilogue {
  gemm8_operand offset; /* integers added to the exact sum: scalar, per row or per column */
  int32_t accumulate;   /* 1: the old C, which must be s32, is added to the exact sum */
  gemm8_operand bias;   /* any form */
  const gemm8_post_op* post_ops;
  int32_t post_op_count;
  gemm8_operand c_scale; /* both for an integer C: scalar, per row or per column */
  gemm8_operand c_zero_point;
  int64_t reserved[4]; /* must be 0 */
} gemm8_epilogue;

/* ---- Quantization ------------------------------------------------------------------------- */

/* Where a scale s and a zero point z come from. The ranges leave out NaN and infinities, and
 * always include 0. Where s would be below FLT_MIN (an all-zero row, say), s is 1 and z is 0. */
typedef int32_t gemm8_range;
enum {
  GEMM8_RANGE_GIVEN = 0,          /* the caller's */
  GEMM8_RANGE_SYMMETRIC = 1,      /* s8: s = max |x| / 127, z = 0 */
  GEMM8_RANGE_SYMMETRIC_FULL = 2, /* s8: s = max(max x / 127, min x / -128), z = 0 */
  GEMM8_RANGE_ASYMMETRIC = 3      /* u8: s = (max x - min x) / 255, z = round(-min x / s) */
};

/* How a float operand becomes 8 bits: q = saturate(round(x / s) + z), with NaN read as 0. */
typedef struct gemm8_quantization {
  gemm8_range range;
  gemm8_form form; /* of a found scale. 0: GEMM8_SCALAR, one for each matrix of a batch */
  gemm8_type type; /* u8 or s8, with a given scale. 0: s8 */
  int32_t narrow;  /* 1: round(x / s) is first clipped to [-127, 127] */
} gemm8_quantization;

/* Finds the scales and zero points of an m x n float matrix: 1, m or n of each, as `form` says.
 * `zero_points` may be NULL. */
GEMM8_API gemm8_status gemm8_find_quantization(int64_t m, int64_t n, const gemm8_matrix* input,
                                               gemm8_range range, gemm8_form form, float* scales,
                                               int32_t* zero_points);

/* ---- Where and how a call runs ------------------------------------------------------------ */

/* A new ISA takes the next value whatever its rank, so compare these only for equality. */
typedef int32_t gemm8_isa;
enum {
  GEMM8_ISA_AUTO = 0,
  GEMM8_ISA_PORTABLE = 1,
  GEMM8_ISA_AVX2 = 2,
  GEMM8_ISA_AVX_VNNI = 3,
  GEMM8_ISA_AVX512_VNNI = 4,
  GEMM8_ISA_AMX = 5
};

/* Must call task(task_data, i) once for each i in [0, task_count), in any order and on any
 * threads, and return when all have. Tasks never wait for one another. */
typedef void (*gemm8_parallel_for)(void* user_data, int32_t task_count,
                                   void (*task)(void* task_data, int32_t index), void* task_data);

/* NULL stands for all defaults. Nothing in it changes a result. */
typedef struct gemm8_context {
  size_t size;
  gemm8_isa isa;       /* a demand: GEMM8_UNSUPPORTED if the host or the cap rules it out */
  int32_t num_threads; /* at most this many. 0: gemm8_get_num_threads() */
  gemm8_parallel_for parallel_for; /* NULL: OpenMP */
  void* user_data;
  void* workspace; /* any alignment and content. NULL: one that the calling thread keeps */
  size_t workspace_size;
  int64_t l1_bytes; /* the data caches of one core, which set the block sizes. 0: detected */
  int64_t l2_bytes;
  /* For tests and measurements: the kernel family to use, in place of the cheapest. A demand:
   * GEMM8_UNSUPPORTED if that family cannot do this call on this ISA. NULL: the library chooses. */
  const char* family;
} gemm8_context;

/* ---- Packed weights ----------------------------------------------------------------------- */

/* B in the one layout that every ISA reads, with its column sums and, if given, its scales, zero
 * points and bias. Immutable, so any number of calls may share it. */
typedef struct gemm8_packed gemm8_packed;

/* How the integers of grouped weights lie. Within a byte or a 32-bit word the lowest bits come
 * first. Strides always count weights. */
typedef int32_t gemm8_code_layout;
enum {
  GEMM8_CODES_BYTES = 0, /* a byte each */
  GEMM8_CODES_DENSE = 1, /* `bits` each: oneDNN's s4 and u4; by columns, ONNX's MatMulNBits */
  /* These two have no row_stride or col_stride. */
  GEMM8_CODES_GPTQ = 2, /* rows of n words, each with 32 / bits rows of its column */
  GEMM8_CODES_AWQ = 3   /* k rows of n / 8 words, each with columns 0, 2, 4, 6, 1, 3, 5, 7 */
};

typedef struct gemm8_pack_desc {
  size_t size;
  int64_t k, n;
  int64_t count;                   /* matrices, b.batch_strides[0] apart. 0: 1 */
  gemm8_matrix b;                  /* u8 or s8; or f32, bf16 or f16, to be quantized */
  gemm8_quantization quantization; /* for a float B; a found scale is scalar or per column */
  gemm8_operand scale;             /* these three: scalar or per column */
  gemm8_operand zero_point;
  gemm8_operand bias;
  int64_t refuse_nan; /* 1: a float B that holds NaN or an infinity is an error */
  /* Grouped weights have a scale for each k_group rows of each column: a multiple of 32 / bits, or
   * at least k. `scale` (f32, bf16 or f16) and `zero_point` may then be a GEMM8_MATRIX with a row
   * for each group, and a found scale is always one for each group, with `quantization.form` 0. */
  int64_t k_group;
  int64_t bits;                  /* with k_group: 2, 4 or 8. 0: 8 */
  gemm8_code_layout code_layout; /* with k_group, for integers in `b` */
  int32_t biased_codes;          /* 1: each s8 weight is stored unsigned, with 2^(bits - 1) added */
  /* With k_group: the group of each of the k rows, as GPTQ's g_idx, for every matrix. Each group
   * has k_group rows, but for the last. NULL: the groups follow one another. */
  const int32_t* row_groups;
  /* Grouped weights from a GGUF tensor: "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "Q2_K" to "Q6_K",
   * "IQ4_NL" or "MXFP4". b.data then has gguf_bytes: count * n rows of k weights, in blocks. Of the
   * other fields only `bias` may be set. */
  const char* gguf_type;
  size_t gguf_bytes;
} gemm8_pack_desc;

typedef struct gemm8_packed_info {
  size_t size;
  int64_t k, n, count;
  gemm8_type type;
  size_t bytes;               /* what gemm8_packed_serialize writes */
  int64_t vector_stride;      /* matrix i has its n values of each array at i * vector_stride */
  const int32_t* column_sums; /* modulo 2^32. NULL for grouped weights */
  const float* scales;        /* these three are NULL where none were packed */
  const int32_t* zero_points;
  const float* bias;
  int64_t k_group; /* 0 unless the weights are grouped. Their scales are not in the arrays above */
  int64_t span; /* of grouped weights: the K values that are summed exactly before each rounding */
  int64_t bits;
  const char* gguf_type; /* NULL unless the weights came from such a tensor */
  size_t gguf_bytes;
  gemm8_type group_scale_type; /* 0 unless gemm8_unpack_groups takes these weights */
  int32_t has_group_zero_points;
} gemm8_packed_info;

GEMM8_API gemm8_status gemm8_pack(const gemm8_pack_desc* desc, gemm8_packed** packed);
/* The `bytes` that gemm8_pack would give. Reads no data. */
GEMM8_API gemm8_status gemm8_pack_size(const gemm8_pack_desc* desc, size_t* bytes);
/* Packs straight into `buffer`, which is 64-byte aligned and has at least gemm8_pack_size bytes. It
 * gets what gemm8_packed_serialize would write, and must outlive the handle. `packed` may be NULL.
 * A bad value among the weights shows only as they are packed: the buffer then holds no image. */
GEMM8_API gemm8_status gemm8_pack_into(const gemm8_pack_desc* desc, void* buffer,
                                       size_t buffer_size, gemm8_packed** packed);
GEMM8_API void gemm8_packed_destroy(gemm8_packed* packed);
GEMM8_API gemm8_status gemm8_packed_get_info(const gemm8_packed* packed, gemm8_packed_info* info);
/* Writes k x n values per matrix: as they were packed, or as f32 (b - zero point) * scale.
 * Those from a GGUF tensor come only as f32. */
GEMM8_API gemm8_status gemm8_unpack(const gemm8_packed* packed, const gemm8_output* b);
/* For grouped weights that are not from a GGUF tensor: writes, for each matrix, ceil(k / k_group)
 * rows of n scales (as f32 or as group_scale_type) and zero points (s32), and once the group of
 * each of the k rows. Any of the three may be NULL. */
GEMM8_API gemm8_status gemm8_unpack_groups(const gemm8_packed* packed, const gemm8_output* scales,
                                           const gemm8_output* zero_points, int32_t* row_groups);
/* The weights and the bytes in one block of a GGUF type. */
GEMM8_API gemm8_status gemm8_gguf_block(const char* type, int64_t* weights, size_t* bytes);
/* Writes the GGUF tensor that the weights came from, bit for bit. */
GEMM8_API gemm8_status gemm8_unpack_gguf(const gemm8_packed* packed, void* buffer,
                                         size_t buffer_size);
/* New weights from the listed columns, in that order, with their sums, scales and bias. */
GEMM8_API gemm8_status gemm8_packed_select(const gemm8_packed* packed, const int32_t* columns,
                                           int64_t column_count, gemm8_packed** selected);

/* Replaces `path` atomically. */
GEMM8_API gemm8_status gemm8_packed_save(const gemm8_packed* packed, const char* path);
/* Maps the file read-only and verifies it. The weights are not copied. */
GEMM8_API gemm8_status gemm8_packed_load(const char* path, gemm8_packed** packed);
/* Writes the bytes of the file to memory. */
GEMM8_API gemm8_status gemm8_packed_serialize(const gemm8_packed* packed, void* buffer,
                                              size_t buffer_size);
enum {
  GEMM8_OPEN_BORROW = 1,       /* no copy: the bytes are 64-byte aligned and outlive the handle */
  GEMM8_OPEN_SKIP_CHECKSUM = 2 /* bounds are still checked */
};
GEMM8_API gemm8_status gemm8_packed_deserialize(const void* bytes, size_t size, int32_t flags,
                                                gemm8_packed** packed);

/* ---- Matrix products ---------------------------------------------------------------------- */

typedef int32_t gemm8_layout;
enum { GEMM8_ROW_MAJOR = 0, GEMM8_COL_MAJOR = 1 };
typedef int32_t gemm8_transpose;
enum { GEMM8_NO_TRANS = 0, GEMM8_TRANS = 1 };

/* C = (op(A) - a_zero_point) (op(B) - b_zero_point), saturated to s32. */
GEMM8_API gemm8_status gemm8_gemm(gemm8_layout layout, gemm8_transpose trans_a,
                                  gemm8_transpose trans_b, int64_t m, int64_t n, int64_t k,
                                  gemm8_type a_type, const void* a, int64_t lda,
                                  int32_t a_zero_point, gemm8_type b_type, const void* b,
                                  int64_t ldb, int32_t b_zero_point, int32_t* c, int64_t ldc);

typedef struct gemm8_matmul_desc {
  size_t size;
  int64_t m, n, k;
  gemm8_matrix a; /* m x k: u8 or s8; or f32, bf16 or f16, quantized as a_quantization says */
  gemm8_matrix b; /* k x n: u8 or s8 */
  /* In place of b.data. Its scales, zero points and bias apply unless this descriptor gives
   * others. b.batch_strides then counts packed matrices.
   * With grouped weights, floats with neither a_scale nor a_quantization get a symmetric scale for
   * each span of each row. Where A or B has groups the sum is an f32, so there is no b_zero_point,
   * offset or accumulate. */
  const gemm8_packed* packed_b;
  gemm8_output c;                    /* m x n, of any type */
  gemm8_quantization a_quantization; /* a found scale is scalar or per row */
  /* Both scalar or per row. For bytes either may have a k_group, with any B, and is then per column
   * or a matrix. The zero point is any s32 value, but from -1024 to 1024 where A or B has groups.
   */
  gemm8_operand a_scale;
  gemm8_operand a_zero_point;
  gemm8_operand b_scale; /* both scalar or per column */
  gemm8_operand b_zero_point;
  gemm8_epilogue epilogue;
  int32_t batch_rank; /* 0: one product */
  const int64_t* batch_dims;
  int64_t propagate_nan; /* 1: in a row of a float A that holds NaN or an infinity, each x is NaN */
} gemm8_matmul_desc;

GEMM8_API gemm8_status gemm8_matmul(const gemm8_matmul_desc* desc, const gemm8_context* context);
GEMM8_API gemm8_status gemm8_matmul_workspace_size(const gemm8_matmul_desc* desc,
                                                   const gemm8_context* context, size_t* bytes);

/* `count` products of one description, each with its own A, B and C. The descriptor has no batch
 * dimensions; for member i, its other operands move on by i * batch_strides[0]. */
typedef struct gemm8_group {
  const gemm8_matmul_desc* desc;
  int64_t count;
  const void* const* a;
  const void* const* b;                /* with both NULL, all share the descriptor's B */
  const gemm8_packed* const* packed_b; /* all of one type, and with the same sections */
  void* const* c;
  const void* reserved[2]; /* must be NULL */
} gemm8_group;

GEMM8_API gemm8_status gemm8_matmul_groups(const gemm8_group* groups, int64_t group_count,
                                           const gemm8_context* context);
GEMM8_API gemm8_status gemm8_matmul_groups_workspace_size(const gemm8_group* groups,
                                                          int64_t group_count,
                                                          const gemm8_context* context,
                                                          size_t* bytes);

/* A validated descriptor with all the kernels that any m needs. It keeps the descriptor's data
 * pointers and packed_b, which must stay valid, and reads through them at each run. The ISA, the
 * family, the cache sizes and the most threads are those of the context at creation. A plan never
 * changes, so any number of threads may run it at once. Passes and convolutions have plans too. */
typedef struct gemm8_plan gemm8_plan;

/* desc->a.data and desc->c.data may be NULL. desc->m may have any value: it is only a hint, and
 * runs with that m start sooner. */
GEMM8_API gemm8_status gemm8_plan_create(const gemm8_matmul_desc* desc,
                                         const gemm8_context* context, gemm8_plan** plan);
GEMM8_API void gemm8_plan_destroy(gemm8_plan* plan);
/* Enough for every run with at most max_m rows. With such a workspace a run never allocates. */
GEMM8_API gemm8_status gemm8_plan_workspace_size(const gemm8_plan* plan, int64_t max_m,
                                                 size_t* bytes);
GEMM8_API gemm8_status gemm8_plan_run(const gemm8_plan* plan, int64_t m, const void* a, void* c,
                                      const gemm8_context* context);
/* Runs a product's descriptor that differs from the plan's in m, the pointers and the values alone.
 */
GEMM8_API gemm8_status gemm8_plan_run_desc(const gemm8_plan* plan, const gemm8_matmul_desc* desc,
                                           const gemm8_context* context);

/* ---- The elementwise pass ----------------------------------------------------------------- */

/* The epilogue without a product: acc is input - zero_point, and `scale` stands for sa * sb. */
typedef struct gemm8_elementwise_desc {
  size_t size;
  int64_t m, n;
  gemm8_matrix input;       /* any type */
  gemm8_output output;      /* may be the input, with its strides and element size */
  gemm8_operand scale;      /* both scalar, per row or per column */
  gemm8_operand zero_point; /* this, the offset and `accumulate` need an integer input */
  gemm8_epilogue epilogue;
} gemm8_elementwise_desc;

GEMM8_API gemm8_status gemm8_elementwise(const gemm8_elementwise_desc* desc,
                                         const gemm8_context* context);
GEMM8_API gemm8_status gemm8_elementwise_workspace_size(const gemm8_elementwise_desc* desc,
                                                        const gemm8_context* context,
                                                        size_t* bytes);
/* For gemm8_plan_run(plan, m, input, output, context). The two data pointers of `desc` may be NULL,
 * and desc->m is only a hint. */
GEMM8_API gemm8_status gemm8_elementwise_plan_create(const gemm8_elementwise_desc* desc,
                                                     const gemm8_context* context,
                                                     gemm8_plan** plan);

/* ---- Convolution -------------------------------------------------------------------------- */

/* Each SAME gives ceil(size / stride) outputs along every axis, and needs the pads to be 0. */
typedef int32_t gemm8_padding;
enum {
  GEMM8_PAD_GIVEN = 0,
  GEMM8_PAD_SAME = 1,      /* the larger half of the padding is at the end */
  GEMM8_PAD_SAME_LOWER = 2 /* it is at the start */
};

/* The channels are last: NHWC, or NDHWC with a kernel_depth. In one dimension, height and
 * kernel_height are 1. Input and output are matrices with a row per pixel and a column per channel,
 * and the epilogue sees the output so. The images follow one another: no batch_strides are read.
 * Padding acts as the input's zero point. */
typedef struct gemm8_convolution_desc {
  size_t size;
  int64_t batch, height, width;
  int64_t in_channels, out_channels;
  int64_t groups; /* 0: 1 */
  int64_t kernel_height, kernel_width;
  int64_t stride_height, stride_width;     /* 0: 1 */
  int64_t dilation_height, dilation_width; /* 0: 1, which is none */
  int64_t pad_top, pad_left, pad_bottom, pad_right;
  gemm8_matrix input;     /* u8 or s8; or f32, bf16 or f16, to be quantized. col_stride is 1 */
  const void* filter;     /* dense [out_channels][depth][height][width][in_channels / groups] */
  gemm8_type filter_type; /* u8 or s8. gemm8_pack_filter also takes f32, bf16 and f16 */
  const gemm8_packed* packed_filter; /* in place of `filter` */
  gemm8_output output;
  gemm8_operand input_scale; /* scalar */
  /* Any s32 values, scalar or per column (input channel). With a float input it is a scalar, and
   * within the quantized type if there is padding. So is a plan's, if it was at its creation. */
  gemm8_operand input_zero_point;
  gemm8_operand filter_scale; /* both scalar or per column (output channel) */
  gemm8_operand filter_zero_point;
  gemm8_epilogue epilogue;
  int64_t depth, kernel_depth;          /* 0 and 0: two dimensions */
  int64_t stride_depth, dilation_depth; /* 0: 1 */
  int64_t pad_front, pad_back;
  gemm8_padding padding;
  /* 1: in an image of floats that holds NaN or an infinity each x is NaN, and gemm8_pack_filter
   * refuses such a filter. */
  int32_t propagate_nan;
  gemm8_quantization input_quantization;  /* a found scale is scalar, or per row for each image */
  gemm8_quantization filter_quantization; /* for gemm8_pack_filter: scalar or per column */
} gemm8_convolution_desc;

GEMM8_API gemm8_status gemm8_convolution(const gemm8_convolution_desc* desc,
                                         const gemm8_context* context);
GEMM8_API gemm8_status gemm8_convolution_workspace_size(const gemm8_convolution_desc* desc,
                                                        const gemm8_context* context,
                                                        size_t* bytes);
/* For gemm8_plan_run(plan, images, input, output, context): the m of a run, and of
 * gemm8_plan_workspace_size, counts images. input.data and output.data may be NULL, and
 * desc->batch is only a hint. */
GEMM8_API gemm8_status gemm8_convolution_plan_create(const gemm8_convolution_desc* desc,
                                                     const gemm8_context* context,
                                                     gemm8_plan** plan);
/* These two read the geometry alone. In two dimensions the depth is 1. */
GEMM8_API gemm8_status gemm8_convolution_output_size(const gemm8_convolution_desc* desc,
                                                     int64_t* height, int64_t* width);
GEMM8_API gemm8_status gemm8_convolution_output_depth(const gemm8_convolution_desc* desc,
                                                      int64_t* depth);
/* Packs desc->filter, with filter_scale and filter_zero_point if they are present or found, for any
 * convolution with the same channels, groups and kernel size. */
GEMM8_API gemm8_status gemm8_pack_filter(const gemm8_convolution_desc* desc, gemm8_packed** packed);

/* ---- Settings, and seeing inside ---------------------------------------------------------- */

/* The cap starts as GEMM8_MAX_ISA says; GEMM8_ISA_AUTO lifts it. Plans keep their ISA. */
GEMM8_API gemm8_status gemm8_set_max_isa(gemm8_isa isa);
/* The best ISA that the host and the cap allow. */
GEMM8_API gemm8_isa gemm8_get_isa(void);
/* NULL if `isa` can be used; else why not. */
GEMM8_API const char* gemm8_isa_obstacle(gemm8_isa isa);
/* "portable", "avx2", "avx_vnni", "avx512_vnni" or "amx"; NULL for any other value. */
GEMM8_API const char* gemm8_isa_name(gemm8_isa isa);

/* A kernel family is one way to multiply, such as "vnni" or "depthwise". This lists their names,
 * for gemm8_context.family: index 0, 1 and so on, until it gives NULL. The list may change. */
GEMM8_API const char* gemm8_family_name(int32_t index);

/* 0 restores the default: GEMM8_NUM_THREADS, or else the least of OpenMP's count (from
 * OMP_NUM_THREADS or omp_set_num_threads), the affinity mask and the cgroup quota. A call uses
 * fewer while more would not help, unless GEMM8_DYNAMIC is 0. */
GEMM8_API gemm8_status gemm8_set_num_threads(int32_t count);
GEMM8_API int32_t gemm8_get_num_threads(void);

typedef struct gemm8_host_info {
  size_t size;
  const char* cpu_name;
  int64_t l1_bytes, l2_bytes, l3_bytes;
  int32_t has_openmp;
  const char* environment_errors; /* a line per GEMM8_ variable that was ignored; "" if none */
  int64_t cached_kernels, cached_bytes, cache_limit_bytes;
  int64_t generated_kernels; /* since the library was loaded */
} gemm8_host_info;
GEMM8_API gemm8_status gemm8_get_host_info(gemm8_host_info* info);

/* How this thread's latest successful product, pass or convolution ran. */
typedef struct gemm8_call_info {
  size_t size;
  gemm8_isa isa; /* the dispatch level */
  /* The kernel family, or "empty". For people to read: the names may change. */
  const char* method;
  int32_t threads;
  int64_t block_m, block_n, block_k;
  size_t workspace_bytes;
} gemm8_call_info;
GEMM8_API gemm8_status gemm8_get_last_call(gemm8_call_info* info);

/* Shows the machine code that a descriptor needs on `isa`, on any host, and runs none of it.
 * The instructions fill the first `code_size` bytes. No operand is read. */
typedef void (*gemm8_kernel_visitor)(void* user_data, const char* name, const void* code,
                                     size_t code_size);
GEMM8_API gemm8_status gemm8_matmul_kernels(const gemm8_matmul_desc* desc, gemm8_isa isa,
                                            gemm8_kernel_visitor visit, void* user_data);
GEMM8_API gemm8_status gemm8_elementwise_kernels(const gemm8_elementwise_desc* desc, gemm8_isa isa,
                                                 gemm8_kernel_visitor visit, void* user_data);
GEMM8_API gemm8_status gemm8_convolution_kernels(const gemm8_convolution_desc* desc, gemm8_isa isa,
                                                 gemm8_kernel_visitor visit, void* user_data);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */
#endif /* GEMM8_GEMM8_H */
