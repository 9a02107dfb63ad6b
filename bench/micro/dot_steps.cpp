#include "bench/micro/dot_steps.hpp"

#include <xbyak/xbyak.h>

#include <algorithm>
#include <array>
#include <memory>

#include "bench/micro/workload.hpp"

namespace gemm8::bench {
namespace {

using Xbyak::Ymm;
using Xbyak::Zmm;

constexpr int kOperandBytes = 16384;  // at most, of A and of B
constexpr int kUnroll = 8;
constexpr double kOperationsPerCall = 2e7;
constexpr int kVariants = 4;  // of B in the sign table

// What one step multiplies, and how many bytes of each operand it reads.
struct Tile {
  int rows, columns, depth;
  int a_bytes, b_bytes;
};

// Accumulators take the registers from 0 up; operands take them from the top down.
class Emitter : public Xbyak::CodeGenerator {
 public:
  Emitter() : CodeGenerator(Xbyak::DEFAULT_MAX_CODE_SIZE, Xbyak::DontSetProtectRWE) {}

  Xbyak::Address a(int offset) { return ptr[rax + a_base + offset]; }
  Xbyak::Address b(const Xbyak::RegExp& offset) { return ptr[rcx + b_base + offset]; }
  // A byte for each step, which picks a variant in the sign table.
  Xbyak::Address variant() { return byte[rax + a_base + 2 * kOperandBytes]; }

  int a_base = 0;
  int b_base = 0;
};

using Emit = void (*)(Emitter&);

void nothing(Emitter& /*e*/) {}

DotLoop generate(Tile tile, Emit step, Emit enter = nothing, Emit leave = nothing) {
  const int trips = kOperandBytes / (kUnroll * std::max(tile.a_bytes, tile.b_bytes));
  const double operations_per_pass = 2.0 * tile.rows * tile.columns * tile.depth * kUnroll * trips;
  const int passes = static_cast<int>(kOperationsPerCall / operations_per_pass) + 1;
  const auto code = std::make_shared<Emitter>();
  Emitter& e = *code;
  enter(e);
  e.mov(e.esi, passes);
  const Xbyak::Label pass = e.L();
  e.mov(e.rax, e.rdi);
  e.lea(e.rcx, e.ptr[e.rdi + kOperandBytes]);
  e.mov(e.edx, trips);
  e.align(64);
  const Xbyak::Label trip = e.L();
  for (int i = 0; i < kUnroll; ++i) {
    e.a_base = i * tile.a_bytes;
    e.b_base = i * tile.b_bytes;
    step(e);
  }
  e.add(e.rax, kUnroll * tile.a_bytes);
  e.add(e.rcx, kUnroll * tile.b_bytes);
  e.dec(e.edx);
  e.jnz(trip, Emitter::T_NEAR);
  e.dec(e.esi);
  e.jnz(pass);
  leave(e);
  e.vzeroupper();
  e.ret();
  e.setProtectModeRE();

  // Random bytes, because the clock can depend on how many bits toggle.
  const auto data =
      std::make_shared<Buffer>(random_values(3 * kOperandBytes, GEMM8_S8, Fill::full, 1));
  for (uint8_t& variant : data->as<uint8_t>().last(kOperandBytes))
    variant = variant % kVariants * 32;
  return {[code, data] { code->getCode<void (*)(void*)>()(data->data()); },
          operations_per_pass * passes};
}

// Adds the pairs of 16-bit sums in `pairs`, each times a word of `factors`, to `sum`.
void widen_into(Emitter& e, const Ymm& sum, const Ymm& pairs, const Ymm& factors) {
  e.vpmaddwd(pairs, pairs, factors);
  e.vpaddd(sum, sum, pairs);
}

// vpmaddubsw on the operands as they are. The peers' step on AVX2, and not exact.
DotLoop saturating() {
  const auto load_ones = [](Emitter& e) {
    e.vpcmpeqw(e.ymm15, e.ymm15, e.ymm15);
    e.vpsrlw(e.ymm15, e.ymm15, 15);
  };
  const auto step = [](Emitter& e) {
    for (int half = 0; half < 2; ++half) e.vmovdqa(Ymm(13 + half), e.b(32 * half));
    for (int row = 0; row < 5; ++row) {
      e.vpbroadcastd(e.ymm12, e.a(4 * row));
      for (int half = 0; half < 2; ++half) {
        e.vpmaddubsw(e.ymm10, e.ymm12, Ymm(13 + half));
        widen_into(e, Ymm(2 * row + half), e.ymm10, e.ymm15);
      }
    }
  };
  return generate({5, 16, 4, 20, 64}, step, load_ones);
}

// A's signs move to B with a vpxor.
DotLoop sign_flip() {
  const auto step = [](Emitter& e) {
    e.vpbroadcastd(e.ymm12, e.a(0));
    e.vpbroadcastd(e.ymm13, e.a(4));
    for (int i = 0; i < 8; ++i) {
      e.vpxor(e.ymm14, e.ymm13, e.b(32 * i));
      e.vpmaddubsw(e.ymm14, e.ymm12, e.ymm14);
      widen_into(e, Ymm(i), e.ymm14, e.ymm15);
    }
  };
  return generate({1, 64, 4, 8, 256}, step);
}

// B is there in each pattern of signs, and the row picks one.
DotLoop sign_table() {
  return generate({1, 64, 4, 8, 256 * kVariants}, [](Emitter& e) {
    e.movzx(e.r8d, e.variant());
    e.vpbroadcastd(e.ymm12, e.a(0));
    e.vpbroadcastd(e.ymm13, e.a(4));
    for (int i = 0; i < 8; ++i) {
      e.vpmaddubsw(e.ymm14, e.ymm12, e.b(e.r8 * 8 + 32 * i));
      widen_into(e, Ymm(i), e.ymm14, e.ymm13);
    }
  });
}

template <typename Vector, int kVectors, int kVectorBytes>
DotLoop vpdpbusd() {
  constexpr int kRows = 6;
  constexpr int kBytes = kVectors * kVectorBytes;
  return generate({kRows, kBytes / 4, 4, 4 * kRows, kBytes}, [](Emitter& e) {
    constexpr int kFirstB = kRows * kVectors;
    const Vector a(kFirstB + kVectors);
    for (int i = 0; i < kVectors; ++i) e.vmovups(Vector(kFirstB + i), e.b(kVectorBytes * i));
    for (int row = 0; row < kRows; ++row) {
      e.vpbroadcastd(a, e.a(4 * row));
      for (int i = 0; i < kVectors; ++i) {
        e.vpdpbusd(Vector(row * kVectors + i), a, Vector(kFirstB + i),
                   a.isZMM() ? Xbyak::EvexEncoding : Xbyak::VexEncoding);
      }
    }
  });
}

// 2 x 2 tiles of 16 rows by 64 bytes.
DotLoop tdpbusd() {
  const auto configure = [](Emitter& e) {
    static constexpr auto kPalette = [] {
      std::array<uint8_t, 64> bytes = {1};
      for (int tile = 0; tile < 8; ++tile) {
        bytes[16 + 2 * tile] = 64;
        bytes[48 + tile] = 16;
      }
      return bytes;
    }();
    e.mov(e.rax, reinterpret_cast<uintptr_t>(kPalette.data()));
    e.ldtilecfg(e.ptr[e.rax]);
    e.mov(e.r8d, 64);
  };
  const auto step = [](Emitter& e) {
    using Xbyak::Tmm;
    for (int i = 0; i < 2; ++i) {
      e.tileloadd(Tmm(4 + i), e.ptr[e.rax + e.r8 * 1 + e.a_base + 1024 * i]);
      for (int j = 0; j < 2; ++j) {
        if (i == 0) e.tileloadd(Tmm(6 + j), e.ptr[e.rcx + e.r8 * 1 + e.b_base + 1024 * j]);
        e.tdpbusd(Tmm(2 * i + j), Tmm(4 + i), Tmm(6 + j));
      }
    }
  };
  return generate({32, 32, 64, 2048, 2048}, step, configure, [](Emitter& e) { e.tilerelease(); });
}

// The first step of each ISA is its limit.
constexpr std::array kSteps = {DotStep{"sign_table", GEMM8_ISA_AVX2, sign_table},
                               DotStep{"sign_flip", GEMM8_ISA_AVX2, sign_flip},
                               DotStep{"saturating", GEMM8_ISA_AVX2, saturating},
                               DotStep{"vpdpbusd_ymm", GEMM8_ISA_AVX_VNNI, vpdpbusd<Ymm, 2, 32>},
                               DotStep{"vpdpbusd_zmm", GEMM8_ISA_AVX512_VNNI, vpdpbusd<Zmm, 4, 64>},
                               DotStep{"tdpbusd", GEMM8_ISA_AMX, tdpbusd}};

}  // namespace

std::span<const DotStep> dot_steps() { return kSteps; }

const DotStep* limit_of(gemm8_isa isa) {
  const auto* step = std::ranges::find(kSteps, isa, &DotStep::isa);
  return step != kSteps.end() ? step : nullptr;
}

}  // namespace gemm8::bench
