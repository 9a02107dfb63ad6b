// Compiled programs hold these numbers. Only a size-tagged structure may grow, and only at its end.
#include <gtest/gtest.h>

#include <cstddef>

#include "gemm8/ukernel.h"

namespace gemm8::test {
namespace {

#define END_OF(type, field) (offsetof(type, field) + sizeof(type::field))

TEST(Abi, StructuresWithoutASizeTagNeverChange) {
  EXPECT_EQ(sizeof(gemm8_matrix), 40U);
  EXPECT_EQ(sizeof(gemm8_output), 40U);
  EXPECT_EQ(sizeof(gemm8_operand), 48U);
  EXPECT_EQ(sizeof(gemm8_post_op), 112U);
  EXPECT_EQ(sizeof(gemm8_epilogue), 248U);
  EXPECT_EQ(sizeof(gemm8_quantization), 16U);
  EXPECT_EQ(sizeof(gemm8_group), 64U);
  EXPECT_EQ(sizeof(gemm8_block), 56U);
}

// Each ends on a multiple of 8, so a new field cannot hide in padding and leave the size the same.
TEST(Abi, TheFirstVersionsFieldsEndWhereTheyDid) {
  EXPECT_EQ(END_OF(gemm8_context, l2_bytes), 64U);
  EXPECT_EQ(END_OF(gemm8_pack_desc, bias), 232U);
  EXPECT_EQ(offsetof(gemm8_packed_info, bias), 80U);
  EXPECT_EQ(offsetof(gemm8_matmul_desc, batch_dims), 624U);
  EXPECT_EQ(END_OF(gemm8_elementwise_desc, epilogue), 448U);
  EXPECT_EQ(END_OF(gemm8_convolution_desc, epilogue), 680U);
  EXPECT_EQ(END_OF(gemm8_host_info, generated_kernels), 88U);
  EXPECT_EQ(END_OF(gemm8_call_info, workspace_bytes), 64U);
  EXPECT_EQ(END_OF(gemm8_ukernel_info, workspace_bytes), 96U);
}

TEST(Abi, NoValueIsInsertedBeforeTheLastOfItsKind) {
  EXPECT_EQ(GEMM8_INTERNAL_ERROR, 6);
  EXPECT_EQ(GEMM8_F16, 6);
  EXPECT_EQ(GEMM8_MATRIX, 4);
  EXPECT_EQ(GEMM8_OP_SUM, 26);
  EXPECT_EQ(GEMM8_RANGE_ASYMMETRIC, 3);
  EXPECT_EQ(GEMM8_ISA_AMX, 5);
}

}  // namespace
}  // namespace gemm8::test
