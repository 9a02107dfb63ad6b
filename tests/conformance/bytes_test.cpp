// Every pair of bytes through every dot step.
#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/effort.hpp"
#include "tests/support/families.hpp"
#include "tests/support/isa.hpp"

namespace gemm8::test {
namespace {

// The four consecutive K values that one 32-bit lane of a dot step multiplies.
using Quad = std::array<int, 4>;

uint32_t bytes_of(const Quad& quad) {
  uint32_t bytes = 0;
  for (int lane = 0; lane < 4; ++lane) bytes |= (quad[lane] & 0xFFU) << 8 * lane;
  return bytes;
}

// A has one quad for each row, repeated along K. So a column of B acts through its four sums over
// the lanes, and an expected value costs four multiplies at any K.
class Weights {
 public:
  Weights(gemm8_type type, const FamilyCase& family,
          const std::function<Quad(int64_t, int64_t)>& quad_at)
      : lane_sums_(family.shape.n), bytes_(family.shape.n * family.shape.k) {
    const auto [m, n, k] = family.shape;
    plain_ = family.b == Storage::by_rows ? gemm8_matrix{bytes_.data(), type, n, 1}
                                          : gemm8_matrix{bytes_.data(), type, 1, k};
    for (int64_t j = 0; j < n; ++j) {
      for (int64_t depth = 0; depth < k / 4; ++depth) {
        const Quad quad = quad_at(j, depth);
        for (int lane = 0; lane < 4; ++lane) {
          bytes_[(depth * 4 + lane) * plain_.row_stride + j * plain_.col_stride] = quad[lane];
          lane_sums_[j][lane] += quad[lane];
        }
      }
    }
    if (family.b == Storage::packed) packed_ = Packed::pack(k, n, std::exchange(plain_, {}));
  }

  // Goes through `rows` in calls of the family's m, starting over to fill the last one.
  testing::AssertionResult multiply(gemm8_type type, const std::vector<Quad>& rows,
                                    const FamilyCase& family) const {
    const auto [m, n, k] = family.shape;
    std::vector<uint32_t> a(m * k / 4);
    std::vector<int32_t> c(m * n);
    for (size_t first = 0; first < rows.size(); first += m) {
      const auto row = [&](int64_t i) -> const Quad& { return rows[(first + i) % rows.size()]; };
      for (int64_t i = 0; i < m; ++i) std::fill_n(&a[i * k / 4], k / 4, bytes_of(row(i)));
      Matmul matmul(m, n, k, {a.data(), type}, plain_, row_major(c.data()));
      matmul.packed_b = packed_.get();
      matmul.run(family.context);
      if (last_call().method != family.name) {
        return testing::AssertionFailure() << "ran as " << last_call().method;
      }
      for (int64_t i = 0; i < m; ++i) {
        if (auto result = check_row(row(i), &c[i * n]); !result) return result << " in row " << i;
      }
    }
    return testing::AssertionSuccess();
  }

 private:
  testing::AssertionResult check_row(const Quad& a, const int32_t* c) const {
    for (const Quad& sums : lane_sums_) {
      const int expected = a[0] * sums[0] + a[1] * sums[1] + a[2] * sums[2] + a[3] * sums[3];
      if (*c++ == expected) continue;
      return testing::AssertionFailure()
             << testing::PrintToString(a) << " times lane sums " << testing::PrintToString(sums)
             << " gave " << c[-1] << ", not " << expected;
    }
    return testing::AssertionSuccess();
  }

  std::vector<Quad> lane_sums_;
  std::vector<uint8_t> bytes_;
  gemm8_matrix plain_{};
  Packed packed_;
};

class Bytes : public IsaTest {
 protected:
  // Calls check(signs, family) for each family, and for the few rows that have tiles of their own.
  void for_each_dot_step(const std::function<void(Signs, const FamilyCase&)>& check) {
    std::vector<FamilyCase> families = family_cases(context);
    if (effort.is_least()) {
      std::erase_if(families,
                    [](const FamilyCase& family) { return family.context.l1_bytes != 0; });
    } else if (isa() != GEMM8_ISA_PORTABLE) {
      const char* few_rows = isa() == GEMM8_ISA_AVX2 ? "sign_flip" : "vnni";
      for (const int64_t m : {1, 2}) {
        families.push_back({few_rows, {m, 256, 16}, with_family(context, few_rows)});
        const char* by_rows = isa() >= GEMM8_ISA_AVX512_VNNI ? "unpacked_vnni" : "unpacked";
        families.push_back(
            {by_rows, {m, 256, 16}, with_family(context, by_rows), Storage::by_rows});
        families.push_back(
            {"dots", {m, 256, 64}, with_family(context, "dots"), Storage::by_columns});
      }
    }
    for (const FamilyCase& family : families) {
      for (const Signs signs : kAllSigns) {
        SCOPED_TRACE(testing::Message() << name_of(signs.a) << " x " << name_of(signs.b) << ", "
                                        << family.name << ", " << family.shape);
        check(signs, family);
        if (HasFailure()) return;
      }
    }
  }
};
GEMM8_FOR_EACH_ISA(Bytes);

// Packing may choose a dot step by looking at the weights, so each test runs with the whole range,
// without the one value that cannot be negated, and with values too small to saturate 16 bits.
struct Range {
  int least, count;

  int operator[](int64_t index) const { return least + static_cast<int>(index % count); }
};

std::vector<Range> weight_ranges(gemm8_type type) {
  const int least = least_of(type);
  if (effort.is_least()) return {{least, 256}};
  return {{least, 256}, {least + 1, 255}, {least + 64, 129}};
}

// Each byte in each lane alone, and then in all four.
std::vector<Quad> every_byte(gemm8_type type) {
  std::vector<Quad> rows;
  for (int value = least_of(type); value <= most_of(type); ++value) {
    for (int lane = 0; lane < 4; ++lane) rows.emplace_back(Quad{})[lane] = value;
    rows.push_back({value, value, value, value});
  }
  return rows;
}

TEST_P(Bytes, EveryPairInEveryLane) {
  for_each_dot_step([](Signs signs, const FamilyCase& family) {
    for (const Range range : weight_ranges(signs.b)) {
      for (int64_t first = 0; first < range.count; first += family.shape.n) {
        const Weights weights(signs.b, family, [&](int64_t j, int64_t /*depth*/) {
          const int value = range[first + j];
          return Quad{value, value, value, value};
        });
        ASSERT_TRUE(weights.multiply(signs.a, every_byte(signs.a), family));
      }
    }
  });
}

// The ends of the range, and the values around its middle, where a kernel's sign changes.
std::array<int, 5> extremes(gemm8_type type) {
  const int least = least_of(type);
  return {least, least + 127, least + 128, least + 129, least + 255};
}

TEST_P(Bytes, EveryWeightPairAgainstExtremeActivations) {
  for_each_dot_step([](Signs signs, const FamilyCase& family) {
    const int64_t quads = family.shape.k / 4;
    // A pair fills a quad as xyxy, xxyy or xyyx. That sets x beside y in any two lanes.
    for (const int y_lanes : {0b1010, 0b1100, 0b0110}) {
      const auto spread = [&](int x, int y) {
        return Quad{x, (y_lanes & 2) != 0 ? y : x, (y_lanes & 4) != 0 ? y : x,
                    (y_lanes & 8) != 0 ? y : x};
      };
      std::vector<Quad> rows;
      for (const int x : extremes(signs.a)) {
        for (const int y : extremes(signs.a)) rows.push_back(spread(x, y));
      }
      for (const Range range : weight_ranges(signs.b)) {
        const int64_t pairs = range.count * range.count;
        for (int64_t first = 0; first < pairs; first += family.shape.n * quads) {
          // The pairs of one column are neighbours, so their errors would add up and not cancel.
          const Weights weights(signs.b, family, [&](int64_t j, int64_t depth) {
            const int64_t pair = first + j * quads + depth;
            return spread(range[pair], range[pair / range.count]);
          });
          ASSERT_TRUE(weights.multiply(signs.a, rows, family));
        }
      }
    }
  });
}

// Here the signs of A change along K too.
TEST_P(Bytes, RandomExtremes) {
  for_each_dot_step([](Signs signs, const FamilyCase& family) {
    Product product({.signs = signs,
                     .packed = family.b == Storage::packed,
                     .b_by_columns = family.b == Storage::by_columns,
                     .fill = Fill::extremes},
                    family.shape);
    ASSERT_TRUE(product.check(family.shape, family.context));
    ASSERT_EQ(last_call().method, family.name);
  });
}

}  // namespace
}  // namespace gemm8::test
