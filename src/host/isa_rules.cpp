#include "src/host/isa_rules.hpp"

namespace gemm8::detail {
namespace {

struct Requirement {
  Isa isa;
  CpuFeatures feature;
  const char* obstacle;
};

constexpr Requirement kRequirements[] = {
    {Isa::avx2, feature::kAvx,
     "the CPU lacks AVX, or the system has not enabled its state in XCR0"},
    {Isa::avx2, feature::kAvx2, "the CPU lacks AVX2"},
    {Isa::avx2, feature::kFma, "the CPU lacks FMA"},
    {Isa::avx2, feature::kF16c, "the CPU lacks F16C"},
    {Isa::avx2, feature::kBmi2, "the CPU lacks BMI2"},
    {Isa::avx_vnni, feature::kAvxVnni, "the CPU lacks AVX-VNNI"},
    {Isa::avx512_vnni, feature::kAvx512F,
     "the CPU lacks AVX512F, or the system has not enabled its state in XCR0"},
    {Isa::avx512_vnni, feature::kAvx512Bw, "the CPU lacks AVX512BW"},
    {Isa::avx512_vnni, feature::kAvx512Dq, "the CPU lacks AVX512DQ"},
    {Isa::avx512_vnni, feature::kAvx512Vl, "the CPU lacks AVX512VL"},
    {Isa::avx512_vnni, feature::kAvx512Vnni, "the CPU lacks AVX512-VNNI"},
    {Isa::amx, feature::kAmxTile, "the CPU lacks AMX-TILE"},
    {Isa::amx, feature::kAmxInt8, "the CPU lacks AMX-INT8"},
    {Isa::amx, feature::kAmxState, "the system has not enabled AMX state in XCR0"},
};

const char* find_missing_feature(CpuFeatures cpu, Isa isa) {
  for (; isa != Isa::portable; isa = row_of(isa).base) {
    for (const Requirement& need : kRequirements) {
      if (need.isa == isa && (cpu & need.feature) == 0) return need.obstacle;
    }
  }
  return nullptr;
}

}  // namespace

const char* find_obstacle(const HostFacts& host, Isa isa) {
  if (isa == Isa::portable) return nullptr;
  if (const char* missing = find_missing_feature(host.cpu, isa)) return missing;
  if (ranks_above(isa, host.cap))
    return "it is above the cap set by GEMM8_MAX_ISA or gemm8_set_max_isa";
  if (!host.may_execute_code()) return "the system refuses executable memory";
  if (isa == Isa::amx && !host.may_use_tiles()) {
    return "Linux refused permission to use AMX tiles (it needs version 5.16, and signal stacks "
           "that can hold them)";
  }
  return nullptr;
}

Isa find_best_isa(const HostFacts& host) {
  return *std::ranges::find_if(kIsasFromBest,
                               [&](Isa isa) { return find_obstacle(host, isa) == nullptr; });
}

}  // namespace gemm8::detail
