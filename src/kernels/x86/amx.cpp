// The family for AMX, whose registers are matrices of up to 16 rows of 64 bytes.
#include <cstring>

#include "jit/x86/amx_nest.hpp"
#include "src/kernels/blocking.hpp"

namespace gemm8::detail {
namespace {

// The sizes of those registers are a setting of the thread. A caller that uses AMX itself may have
// made it once for many calls, so it gets its setting back.
struct TileConfig {
  std::byte palette;  // 0 if the thread does not use the registers
  std::byte sizes[63];
};

void save_config(std::byte* saved) {
  TileConfig config;
  asm volatile("sttilecfg %0" : "=m"(config));
  std::memcpy(saved, &config, sizeof config);
}

// Loading palette 0 releases the registers.
void restore_config(const std::byte* saved) {
  TileConfig config;
  std::memcpy(&config, saved, sizeof config);
  asm volatile("ldtilecfg %0" : : "m"(config));
}

TileShape tile(const Shape& /*shape*/, Isa /*isa*/, int64_t rows) {
  return {rows <= jit::kAmxRows ? jit::kAmxRows : 2 * jit::kAmxRows, 2 * kPanelColumns,
          kPanelDepthStep};
}

double nanoseconds(const Shape& shape, Isa isa) {
  return padded_products(shape, kPanelColumns, kQuad) *
             (1 + tuning::kAmxIdleRows / static_cast<double>(shape.m)) /
             tuning::products_per_nanosecond(isa) +
         preparing_nanoseconds(shape);
}

}  // namespace

extern constexpr KernelFamily kAmx{
    .name = "amx",
    .isas = {Isa::amx},
    .nanoseconds = nanoseconds,
    .tile = tile,
    .blocks = panel_blocks,
    .scratch_bytes = [](const Shape&, const Blocks&) { return jit::kAmxScratchBytes; },
    .emitter = jit::emit_amx,
    .enter = save_config,
    .leave = restore_config};

}  // namespace gemm8::detail
