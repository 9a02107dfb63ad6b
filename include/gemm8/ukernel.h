/* gemm8 for people who write their own loops: the steps that gemm8_matmul itself is made of (C99).
 *
 * A gemm8_matmul_desc describes the whole product, and each call does one block of it. However the
 * product is cut, C gets the bytes that gemm8_matmul gives. Once the kernel is created, a call that
 * succeeds starts no thread, takes no lock and allocates nothing. One that fails writes no result.
 * docs/ukernel.md has examples. */
#ifndef GEMM8_UKERNEL_H
#define GEMM8_UKERNEL_H

/* NOLINTBEGIN(modernize-*): this header is C. */
#include "gemm8.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The code for one kind of product. It never changes, so any number of threads may share it. */
typedef struct gemm8_ukernel gemm8_ukernel;

/* `desc` gives the types, forms, quantization and post-ops, and three limits: m is the most rows in
 * one block, and n and k are the most that a product will have. No operand is read or kept, and
 * the data of a, b and c may be NULL. `context` gives the ISA, the family and the cache sizes. */
GEMM8_API gemm8_status gemm8_ukernel_create(const gemm8_matmul_desc* desc,
                                            const gemm8_context* context, gemm8_ukernel** kernel);
GEMM8_API void gemm8_ukernel_destroy(gemm8_ukernel* kernel);

typedef struct gemm8_ukernel_info {
  size_t size;
  gemm8_isa isa;
  /* A block's columns start, and K is cut, at multiples of these, which no ISA changes. */
  int64_t step_n, step_k;
  int64_t tile_m, tile_n;            /* multiples of these run fastest */
  int64_t block_m, block_n, block_k; /* the most that suits the caches */
  size_t packed_a_bytes;
  size_t packed_b_bytes; /* 0 for grouped weights, which come only as a gemm8_packed */
  size_t workspace_bytes;
} gemm8_ukernel_info;
GEMM8_API gemm8_status gemm8_ukernel_get_info(const gemm8_ukernel* kernel,
                                              gemm8_ukernel_info* info);

/* A part of a product, by its place in the whole. */
typedef struct gemm8_block {
  int64_t row, rows;       /* of A and C */
  int64_t column, columns; /* of B and C */
  int64_t first_k, depth;  /* along K */
  int64_t batch;           /* which product, with the last batch dimension counting fastest */
} gemm8_block;

/* Writes `b`, which has depth x columns bytes, to its place in `packed_b`. Those columns then end
 * at first_k + depth, and must have reached first_k before. Here a block may start anywhere, and
 * its rows and batch are not read. `packed_b` is 64-byte aligned and needs no initial content. It
 * serves every kernel that was created with the same n, k and type of B, on any ISA. */
GEMM8_API gemm8_status gemm8_ukernel_pack_b(const gemm8_ukernel* kernel, const gemm8_block* block,
                                            const gemm8_matrix* b, void* packed_b);

/* One thread at work on one product. It lies in the workspace. */
typedef struct gemm8_ukernel_worker gemm8_ukernel_worker;

/* `desc` may differ from the kernel's in its sizes, batch, strides, pointers and values. The kernel
 * and all that `desc` points to must last until the end. b.data is never read, and a.data may be
 * NULL if A is packed elsewhere. `workspace` may have any alignment and content. */
GEMM8_API gemm8_status gemm8_ukernel_begin(const gemm8_ukernel* kernel,
                                           const gemm8_matmul_desc* desc, void* workspace,
                                           size_t workspace_size, gemm8_ukernel_worker** worker);
/* Gives the thread back its AMX state. A thread ends its workers itself, the latest first. */
GEMM8_API void gemm8_ukernel_end(gemm8_ukernel_worker* worker);

/* Quantizes and lays out the block's rows of A, over all of K. Its columns and its range of K are
 * not read. `packed_a` is 64-byte aligned. It serves every worker of this process whose kernel has
 * the same ISA and k, and which says the same of A and has the same kind of B. */
GEMM8_API gemm8_status gemm8_ukernel_pack_a(gemm8_ukernel_worker* worker, const gemm8_block* block,
                                            void* packed_a);

/* Multiplies one block. `packed_a` holds just its rows; for a block with all of K it may be NULL,
 * and the rows are then read in place, or packed for this call alone. `packed_b` is NULL if the
 * descriptor has a packed_b, and else holds the block's columns to at least first_k + depth.
 *
 * The ranges of K of a block must follow one another from 0 to k. The last runs the epilogue and
 * writes C. The others accumulate in `sums`, in a form of the kernel's own. `sums` has `rows` rows
 * of 32-bit values, each of `columns` rounded up to step_n. It may be NULL where K is not cut.
 * If the descriptor's c.data is NULL, the results go to `sums` too, as s32 or f32.
 *
 * Gives GEMM8_UNSUPPORTED if K, the zero points, the offset or the old C could take a sum beyond
 * 32 bits. */
GEMM8_API gemm8_status gemm8_ukernel_run(gemm8_ukernel_worker* worker, const gemm8_block* block,
                                         const void* packed_a, const void* packed_b, void* sums);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */
#endif /* GEMM8_UKERNEL_H */
