#include "src/host/isa_rules.hpp"

namespace gemm8::detail {
namespace {

struct Requirement {
  Isa isa;
  uint32_t CpuFeatures::*word;
  uint32_t bits;
  const char* obstacle;
};

constexpr Requirement kRequirements[] = {
    {Isa::avx2, &CpuFeatures::leaf1_ecx, 1U << 28, "the CPU lacks AVX"},
    {Isa::avx2, &CpuFeatures::leaf7_ebx, 1U << 5, "the CPU lacks AVX2"},
    {Isa::avx2, &CpuFeatures::leaf1_ecx, 1U << 12, "the CPU lacks FMA"},
    {Isa::avx2, &CpuFeatures::leaf1_ecx, 1U << 29, "the CPU lacks F16C"},
    {Isa::avx2, &CpuFeatures::leaf7_ebx, 1U << 8, "the CPU lacks BMI2"},
    {Isa::avx2, &CpuFeatures::xcr0, 0x6, "the system has not enabled AVX state in XCR0"},
    {Isa::avx_vnni, &CpuFeatures::leaf7_1_eax, 1U << 4, "the CPU lacks AVX-VNNI"},
    {Isa::avx512_vnni, &CpuFeatures::leaf7_ebx, 1U << 16, "the CPU lacks AVX512F"},
    {Isa::avx512_vnni, &CpuFeatures::leaf7_ebx, 1U << 30, "the CPU lacks AVX512BW"},
    {Isa::avx512_vnni, &CpuFeatures::leaf7_ebx, 1U << 17, "the CPU lacks AVX512DQ"},
    {Isa::avx512_vnni, &CpuFeatures::leaf7_ebx, 1U << 31, "the CPU lacks AVX512VL"},
    {Isa::avx512_vnni, &CpuFeatures::leaf7_ecx, 1U << 11, "the CPU lacks AVX512-VNNI"},
    {Isa::avx512_vnni, &CpuFeatures::xcr0, 0xE0,
     "the system has not enabled AVX-512 state in XCR0"},
    {Isa::amx, &CpuFeatures::leaf7_edx, 1U << 24, "the CPU lacks AMX-TILE"},
    {Isa::amx, &CpuFeatures::leaf7_edx, 1U << 25, "the CPU lacks AMX-INT8"},
    {Isa::amx, &CpuFeatures::xcr0, 0x60000, "the system has not enabled AMX state in XCR0"},
};

const char* find_missing_feature(const CpuFeatures& cpu, Isa isa) {
  for (; isa != Isa::portable; isa = row_of(isa).base) {
    for (const Requirement& need : kRequirements) {
      if (need.isa == isa && (cpu.*need.word & need.bits) != need.bits) return need.obstacle;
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
