// Types and strides, as the readers and the printer need to reason about them.
#pragma once

#include <span>

#include "bench/driver/case/case.hpp"

namespace gemm8::driver::layout {

inline bool is_byte(gemm8_type type) { return type == GEMM8_U8 || type == GEMM8_S8; }
inline bool is_integer(gemm8_type type) { return is_byte(type) || type == GEMM8_S32; }
inline bool is_float(gemm8_type type) { return type != 0 && !is_integer(type); }

// 1 for the unknown type of a skipped case.
int bytes_of(gemm8_type type);
// Whether an integer type holds the value exactly. A float type takes any.
bool holds(gemm8_type type, double value);

// Stops at kMaxStride, so that the size of an absurd case can be worked out and refused.
int64_t capped_product(int64_t a, int64_t b);

// Whether a leading dimension describes the matrix. Where both would, it counts as row-major.
bool is_row_major(const Matrix& matrix, Shape shape);
bool is_column_major(const Matrix& matrix, Shape shape);

// Strides that leave no gaps. Only those of the result are set.
Matrix dense(Shape shape, bool column_major);
// The same for a matrix operand. One of m x n is stored in the order of C, and any other by rows.
Matrix usual_strides(const Operand& operand, const Case& c);
// Scales or zero points for groups along K, with those strides.
Operand group_matrix(gemm8_type type, KGroups groups, const Case& c);

// The least and greatest integer of a byte type that has only so many bits.
struct Codes {
  int least, most;
};
Codes codes_of(gemm8_type type, int64_t bits);
// Divides each group of such integers, unless that covers all of K.
constexpr int64_t least_group(int64_t bits) { return 32 / bits; }

// An operand as the matrix that it is stored as.
Shape shape_of(const Operand& operand, const Case& c);
Matrix matrix_of(const Operand& operand);

// The dimensions that the batch strides of a side operand refer to.
std::vector<int64_t> operand_batch_dims(const Case& c);

// Batch strides for matrices that follow one another.
std::vector<int64_t> dense_batch(std::span<const int64_t> dims, const Matrix& matrix, Shape shape);
// The one spelling of batch strides: 0 where they are never used, and none if all are 0.
std::vector<int64_t> canonical_batch(std::span<const int64_t> dims, std::vector<int64_t> strides);

// Whether two elements may share an address, within a matrix or across the given batch.
bool overlaps(const Matrix& matrix, Shape shape, std::span<const int64_t> batch_dims = {});
// From the first element to the last.
double span_bytes(const Matrix& matrix, Shape shape, std::span<const int64_t> batch_dims);

// Calls visit(operand) for each side operand of the case, present or not.
template <class SomeCase, class Visit>
void for_each_operand(SomeCase& c, Visit visit) {
  for (auto* operand : {&c.a_scale, &c.a_zero_point, &c.b_scale, &c.b_zero_point, &c.offset,
                        &c.bias, &c.c_scale, &c.c_zero_point}) {
    visit(*operand);
  }
  for (auto& post_op : c.post_ops) {
    visit(post_op.operand);
    visit(post_op.operand2);
  }
}

}  // namespace gemm8::driver::layout
