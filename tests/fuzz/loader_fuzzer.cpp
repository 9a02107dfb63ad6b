// Any bytes as packed weights. They are refused, or else every use of them stays within them.
// Seed it with tests/weights/version1.gemm8.
#include <algorithm>
#include <cstdlib>

#include "gemm8/gemm8.hpp"
#include "tests/support/guarded.hpp"

namespace gemm8::test {
namespace {

void require(bool holds) {
  if (!holds) std::abort();
}

void use(const Packed& packed) {
  const std::vector<std::byte> image = packed.serialize();
  require(Packed::deserialize(image.data(), image.size()).serialize() == image);

  // Only empty weights can claim more than their bytes.
  const gemm8_packed_info info = packed.info();
  if (info.n == 0) return;
  const int64_t b_stride = info.k * info.n;
  std::vector<float> b(info.count * b_stride);
  packed.unpack(row_major(b.data(), 0, &b_stride));
  const int32_t columns[] = {static_cast<int32_t>(info.n - 1), 0};
  const Packed selected = packed.select(columns, 2);
  const bool is_grouped = info.k_group != 0;
  require(is_grouped || selected.info().column_sums[0] == info.column_sums[info.n - 1]);

  const int32_t zero_point = 3;
  const int64_t one = 1;
  for (const int64_t m : {1, 19}) {
    const std::vector<uint8_t> a(m * info.k, 200);
    const int64_t c_stride = m * info.n;
    std::vector<float> c(info.count * c_stride);
    Matmul desc(m, row_major(a.data()), packed, row_major(c.data(), 0, &c_stride));
    if (is_grouped) desc.a.type = GEMM8_S8;
    if (!is_grouped) desc.a_zero_point = scalar(&zero_point);
    desc.b.batch_strides = &one;
    desc.batch_rank = 1;
    desc.batch_dims = &info.count;
    desc.run();
  }
}

}  // namespace
}  // namespace gemm8::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr size_t kMaxBytes = 1 << 20;
  static const gemm8::test::GuardedMemory memory(kMaxBytes);
  if (size > kMaxBytes) return 0;
  // Borrowed bytes are aligned, so the guard page is up to 63 bytes further. A copy is exact.
  auto* image = memory.place<uint8_t>((size + 63) / 64 * 64);
  std::copy_n(data, size, image);
  for (const int32_t flags :
       {0, +GEMM8_OPEN_SKIP_CHECKSUM, GEMM8_OPEN_SKIP_CHECKSUM | GEMM8_OPEN_BORROW}) {
    gemm8_packed* packed = nullptr;
    const gemm8_status status = gemm8_packed_deserialize(image, size, flags, &packed);
    gemm8::test::require(status == (packed == nullptr ? GEMM8_BAD_FORMAT : GEMM8_OK));
    if (packed != nullptr) gemm8::test::use(gemm8::Packed(packed));
  }
  return 0;
}
