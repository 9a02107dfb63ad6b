// The instruction sets, one row for each. src/host/isa_rules.cpp says how a host shows them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "gemm8/gemm8.h"

namespace gemm8::detail {

// The values are the API's, so a new one comes last whatever its rank.
enum class Isa : uint8_t {
  portable = GEMM8_ISA_PORTABLE,
  avx2 = GEMM8_ISA_AVX2,
  avx_vnni = GEMM8_ISA_AVX_VNNI,
  avx512_vnni = GEMM8_ISA_AVX512_VNNI,
  amx = GEMM8_ISA_AMX,
};

struct IsaRow {
  Isa isa;
  const char* name;
  int rank;   // dispatch takes the highest that the host allows, and a cap rules out higher ones
  Isa base;   // whose instructions its kernels also use
  int lanes;  // of 32 bits
  int registers;
};

constexpr std::array kIsas{
    IsaRow{Isa::portable, "portable", 0, Isa::portable, 8, 16},
    IsaRow{Isa::avx2, "avx2", 1, Isa::portable, 8, 16},
    IsaRow{Isa::avx_vnni, "avx_vnni", 2, Isa::avx2, 8, 16},
    IsaRow{Isa::avx512_vnni, "avx512_vnni", 3, Isa::avx2, 16, 32},
    IsaRow{Isa::amx, "amx", 4, Isa::avx512_vnni, 16, 32},
};
constexpr int kLastIsa = kIsas.size();

constexpr const IsaRow& row_of(Isa isa) { return kIsas[static_cast<int>(isa) - 1]; }
static_assert(std::ranges::all_of(kIsas,
                                  [](const IsaRow& row) { return &row_of(row.isa) == &row; }));

constexpr const char* name_of(Isa isa) { return row_of(isa).name; }

constexpr bool ranks_above(Isa isa, Isa other) { return row_of(isa).rank > row_of(other).rank; }

constexpr auto kIsasFromBest = [] {
  std::array<Isa, kIsas.size()> order{};
  std::ranges::transform(kIsas, order.begin(), &IsaRow::isa);
  std::ranges::sort(order, ranks_above);
  return order;
}();
constexpr Isa kBestIsa = kIsasFromBest.front();

}  // namespace gemm8::detail
