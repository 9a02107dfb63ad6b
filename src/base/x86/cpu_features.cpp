// From xbyak rather than cpuinfo: Debian 12's cpuinfo predates AVX-VNNI and AMX, and needs /sys.
#include "src/base/cpu_features.hpp"

#include <xbyak/xbyak_util.h>

namespace gemm8::detail {

CpuFeatures read_x86_features() noexcept {
  using Cpu = Xbyak::util::Cpu;
  const Cpu cpu;
  CpuFeatures features = feature::kBaseline;
  const auto add = [&](const Cpu::Type& type, CpuFeatures bit) {
    if (cpu.has(type)) features |= bit;
  };
  add(Cpu::tAVX, feature::kAvx);
  add(Cpu::tAVX2, feature::kAvx2);
  add(Cpu::tFMA, feature::kFma);
  add(Cpu::tF16C, feature::kF16c);
  add(Cpu::tBMI2, feature::kBmi2);
  add(Cpu::tAVX_VNNI, feature::kAvxVnni);
  add(Cpu::tAVX512F, feature::kAvx512F);
  add(Cpu::tAVX512BW, feature::kAvx512Bw);
  add(Cpu::tAVX512DQ, feature::kAvx512Dq);
  add(Cpu::tAVX512VL, feature::kAvx512Vl);
  add(Cpu::tAVX512_VNNI, feature::kAvx512Vnni);
  add(Cpu::tAMX_TILE, feature::kAmxTile);
  add(Cpu::tAMX_INT8, feature::kAmxInt8);
  // The register XCR0 lists the state that the system saves. xbyak checks it for vectors alone.
  constexpr uint64_t kTileState = uint64_t{3} << 17;
  if (cpu.has(Cpu::tOSXSAVE) && (Cpu::getXfeature() & kTileState) == kTileState) {
    features |= feature::kAmxState;
  }
  return features;
}

}  // namespace gemm8::detail
