// Transposes and panels against their definitions, with every operand at a guard page.
#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "src/base/transpose.hpp"
#include "src/weights/panels.hpp"
#include "tests/support/guarded.hpp"
#include "tests/support/isa.hpp"

namespace gemm8::detail {
namespace {

using test::Guard;
using test::GuardedMemory;

enum class Order { rows, columns, scattered };
constexpr Order kOrders[] = {Order::rows, Order::columns, Order::scattered};

// Random elements, with random padding between them.
struct Placed {
  Placed(const GuardedMemory& memory, Guard guard, Type type, Order order, int64_t rows,
         int64_t columns) {
    const int64_t size = size_of(type);
    view = strided_view(nullptr, type, (columns + 3) * size, size);
    if (order == Order::columns) view = strided_view(nullptr, type, size, (rows + 1) * size);
    if (order == Order::scattered) view = strided_view(nullptr, type, 2 * columns * size, 2 * size);
    if (rows * columns > 0)
      bytes = (rows - 1) * view.row_stride + (columns - 1) * view.col_stride + size;
    std::byte* data = memory.place(bytes, guard);
    static std::minstd_rand random;
    std::generate_n(data, bytes, [] { return static_cast<std::byte>(random() >> 8); });
    view.data = data;
  }

  View view;
  int64_t bytes = 0;
};

TEST(CopyBlock, MovesTheElementsAndNothingElse) {
  const GuardedMemory source(1 << 17);
  const GuardedMemory target(1 << 17);
  for (const Type type : {Type::u8, Type::bf16, Type::f32}) {
    for (const int rows : {0, 1, 2, 3, 4, 7, 8, 15, 16, 17, 33, 65}) {
      for (const int columns : {0, 1, 3, 4, 5, 8, 9, 16, 31, 32, 64, 70}) {
        for (int orders = 0; orders < 9; ++orders) {
          const Guard guard = (rows + columns + orders) % 2 == 0 ? Guard::after : Guard::before;
          const Placed from(source, guard, type, kOrders[orders / 3], rows, columns);
          const Placed to(target, guard, type, kOrders[orders % 3], rows, columns);
          std::vector<std::byte> expected(to.view.data, to.view.data + to.bytes);
          for (int i = 0; i < rows * columns; ++i) {
            std::copy_n(from.view.at(i / columns, i % columns), size_of(type),
                        &expected[to.view.at(i / columns, i % columns) - to.view.data]);
          }
          copy_block(from.view, to.view, rows, columns);
          ASSERT_TRUE(std::equal(expected.begin(), expected.end(), to.view.data))
              << name_of(type) << ' ' << rows << " x " << columns << ", orders " << orders;
        }
      }
    }
  }
}

class Panels : public test::IsaTest {
 protected:
  testing::AssertionResult are_right(const View& b, int64_t k, int64_t n, bool with_sums) {
    const int64_t width = round_up(n, 16);
    const int64_t depth = round_up(k, 64);
    std::vector<std::byte> expected(width * depth);
    std::vector<int32_t> expected_sums(width);
    for (int64_t i = 0; i < k; ++i) {
      for (int64_t j = 0; j < n; ++j) {
        const std::byte value = *b.at(i, j);
        expected[j / 16 * depth * 16 + i / 4 * 64 + j % 16 * 4 + i % 4] = value;
        expected_sums[j] +=
            b.type == Type::u8 ? static_cast<uint8_t>(value) : static_cast<int8_t>(value);
      }
    }
    std::byte* panels = panel_memory_.place(expected.size());
    auto* sums = sum_memory_.place<int32_t>(width);
    std::fill_n(panels, expected.size(), std::byte{0x55});
    std::fill_n(sums, width, 0x55555555);
    pack_panels(b, k, n, panels, with_sums ? sums : nullptr, static_cast<Isa>(isa()));
    if (std::equal(expected.begin(), expected.end(), panels) &&
        (!with_sums || std::equal(expected_sums.begin(), expected_sums.end(), sums))) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << name_of(b.type) << ' ' << k << " x " << n << ", strides "
                                       << b.row_stride << ' ' << b.col_stride;
  }

 private:
  GuardedMemory panel_memory_{1 << 20};
  GuardedMemory sum_memory_{1 << 12};
};
GEMM8_FOR_EACH_ISA(Panels);

TEST_P(Panels, HoldEachByteWhereTheFormatSays) {
  const GuardedMemory memory(1 << 17);
  for (const int k : {0, 1, 3, 4, 17, 63, 64, 65, 128, 131}) {
    for (const int n : {0, 1, 15, 16, 17, 48, 64, 79, 80, 147}) {
      for (int variant = 0; variant < 12; ++variant) {
        const Placed b(memory, variant / 6 == 0 ? Guard::after : Guard::before,
                       variant % 2 == 0 ? Type::u8 : Type::s8, kOrders[variant % 3], k, n);
        ASSERT_TRUE(are_right(b.view, k, n, true));
        ASSERT_TRUE(are_right(b.view, k, n, false));
      }
    }
  }
}

TEST_P(Panels, SumsOfExtremesDoNotSaturate) {
  constexpr int64_t kDepth = 1100;
  constexpr int64_t kWidth = 81;
  for (const uint8_t value : {0x7F, 0x80, 0xFF}) {
    const std::vector<uint8_t> bytes(kDepth * kWidth, value);
    for (const Type type : {Type::u8, Type::s8}) {
      EXPECT_TRUE(are_right(strided_view(bytes.data(), type, kWidth, 1), kDepth, kWidth, true));
      EXPECT_TRUE(are_right(strided_view(bytes.data(), type, 1, kDepth), kDepth, kWidth, true));
    }
  }
}

}  // namespace
}  // namespace gemm8::detail
