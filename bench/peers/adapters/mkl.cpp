#include "bench/peers/adapters/mkl.hpp"

#include <mkl_cblas.h>
#include <mkl_service.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <memory>
#include <vector>

namespace gemm8::peers::mkl {
namespace {

// Puts MKL on the OpenMP threads that gemm8 and oneDNN use. It must come before any other call.
void start() {
  [[maybe_unused]] static const int layer = mkl_set_threading_layer(MKL_THREADING_GNU);
}

MKL_INT narrowed(int64_t size) {
  require(size <= std::numeric_limits<MKL_INT>::max(), "MKL's sizes are 32 bits wide");
  return static_cast<MKL_INT>(size);
}

struct Storage {
  CBLAS_TRANSPOSE transpose;
  MKL_INT ld;
};

template <typename Matrix>
Storage storage_of(const Matrix& matrix, int64_t rows, int64_t columns, CBLAS_LAYOUT layout) {
  const Strides strides = strides_of(matrix, columns);
  const bool by_rows = strides.column == 1 || columns == 1;
  require(by_rows || strides.row == 1 || rows == 1, "MKL needs a unit stride");
  const int64_t ld = by_rows ? std::max(strides.row, columns) : std::max(strides.column, rows);
  return {by_rows == (layout == CblasRowMajor) ? CblasNoTrans : CblasTrans, narrowed(ld)};
}

// MKL adds its offsets to the operands.
MKL_INT8 offset_for(const gemm8_operand& zero_point) {
  if (!present(zero_point)) return 0;
  require(zero_point.form == GEMM8_SCALAR, "MKL has scalar zero points only");
  int32_t value = 0;
  const bool is_byte = zero_point.type == GEMM8_U8 || zero_point.type == GEMM8_S8;
  std::memcpy(&value, zero_point.data, is_byte ? 1 : sizeof value);
  if (zero_point.type == GEMM8_S8 && value > 127) value -= 256;
  require(value >= -127 && value <= 128, "MKL's offsets are 8 bits wide");
  return static_cast<MKL_INT8>(-value);
}

std::function<void()> product(const gemm8_matmul_desc& desc, CBLAS_LAYOUT layout,
                              const gemm8_output& sums, const Options& options) {
  const MKL_INT m = narrowed(desc.m);
  const MKL_INT n = narrowed(desc.n);
  const MKL_INT k = narrowed(desc.k);
  const Storage a = storage_of(desc.a, m, k, layout);
  const Storage b = storage_of(desc.b, k, n, layout);
  const Strides c = strides_of(sums, n);
  const MKL_INT ldc =
      narrowed(layout == CblasRowMajor ? std::max(c.row, desc.n) : std::max(c.column, desc.m));
  const MKL_INT8 a_offset = offset_for(desc.a_zero_point);
  const MKL_INT8 b_offset = offset_for(desc.b_zero_point);
  mkl_set_num_threads(options.threads);
  std::shared_ptr<void> packed;
  if (options.weights != Weights::kAsGiven) {
    packed = allocate(cblas_gemm_s8u8s32_pack_get_size(CblasBMatrix, m, n, k));
    cblas_gemm_s8u8s32_pack(layout, CblasBMatrix, b.transpose, m, n, k, desc.b.data, b.ld,
                            packed.get());
  }
  return [=] {
    const MKL_INT32 no_offset = 0;
    auto* out = static_cast<MKL_INT32*>(sums.data);
    mkl_set_num_threads(options.threads);
    if (packed) {
      cblas_gemm_s8u8s32_compute(layout, a.transpose, CblasPacked, CblasFixOffset, m, n, k, 1,
                                 desc.a.data, a.ld, a_offset, packed.get(), b.ld, b_offset, 0, out,
                                 ldc, &no_offset);
    } else {
      cblas_gemm_s8u8s32(layout, a.transpose, b.transpose, CblasFixOffset, m, n, k, 1, desc.a.data,
                         a.ld, a_offset, desc.b.data, b.ld, b_offset, 0, out, ldc, &no_offset);
    }
  };
}

}  // namespace

std::string version() {
  start();
  MKLVersion v{};
  mkl_get_version(&v);
  return std::to_string(v.MajorVersion) + "." + std::to_string(v.UpdateVersion);
}

void cap_isa(gemm8_isa isa) {
  static const std::map<gemm8_isa, int> caps = {{GEMM8_ISA_PORTABLE, MKL_ENABLE_SSE4_2},
                                                {GEMM8_ISA_AVX2, MKL_ENABLE_AVX2},
                                                {GEMM8_ISA_AVX_VNNI, MKL_ENABLE_AVX2_E1},
                                                {GEMM8_ISA_AVX512_VNNI, MKL_ENABLE_AVX512_E1},
                                                {GEMM8_ISA_AMX, MKL_ENABLE_AVX512_E4}};
  start();
  mkl_enable_instructions(caps.at(isa));
}

Call prepare(const gemm8_matmul_desc& desc, const Options& options) {
  start();
  // The signed operand is B in a row-major call and A in a column-major one.
  const bool row_major = desc.a.type == GEMM8_U8 && desc.b.type == GEMM8_S8;
  require(row_major || (desc.a.type == GEMM8_S8 && desc.b.type == GEMM8_U8),
          "MKL multiplies one signed and one unsigned 8-bit operand");
  require(desc.batch_rank == 0, "MKL has no batched integer product");
  require(desc.m > 0 && desc.n > 0 && desc.k > 0, "the MKL adapter lacks empty products");
  const CBLAS_LAYOUT layout = row_major ? CblasRowMajor : CblasColMajor;
  const Strides c = strides_of(desc.c, desc.n);
  if (is_bare(desc) && (row_major ? c.column : c.row) == 1) {
    return {product(desc, layout, desc.c, options), "cblas_gemm_s8u8s32"};
  }

  const auto sums = allocate(desc.m * desc.n * sizeof(int32_t));
  const Strides dense = row_major ? Strides{desc.n, 1} : Strides{1, desc.m};
  const auto multiply =
      product(desc, layout, {sums.get(), GEMM8_S32, dense.row, dense.column}, options);
  return {followed_by_pass(multiply, sums, dense, desc, options.threads),
          "cblas_gemm_s8u8s32, gemm8_elementwise"};
}

}  // namespace gemm8::peers::mkl
