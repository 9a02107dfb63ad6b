// The command `dump`.
#include <Zydis/Zydis.h>

#include <array>
#include <cstdio>
#include <set>

#include "bench/driver/commands.hpp"
#include "bench/driver/library.hpp"

namespace gemm8::driver {
namespace {

struct Listing {
  std::set<std::string> names;
  bool is_whole = true;
};

void disassemble(void* user_data, const char* name, const void* code, size_t size) {
  Listing& listing = *static_cast<Listing*>(user_data);
  if (!listing.names.insert(name).second) return;
  ZydisDecoder decoder;
  ZydisFormatter formatter;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
  ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, 5);

  std::printf("\n%s:  ; %zu bytes\n", name, size);
  for (size_t at = 0; at < size;) {
    const uint8_t* bytes = static_cast<const uint8_t*>(code) + at;
    ZydisDecodedInstruction instruction;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(&decoder, bytes, size - at, &instruction, operands.data()))) {
      std::printf("  %05zx  db 0x%02x  ; not an instruction\n", at++, *bytes);
      listing.is_whole = false;
      continue;
    }
    std::array<char, 256> text{};
    ZydisFormatterFormatInstruction(&formatter, &instruction, operands.data(),
                                    instruction.operand_count_visible, text.data(), text.size(), at,
                                    nullptr);
    std::printf("  %05zx  %s\n", at, text.data());
    at += instruction.length;
  }
}

}  // namespace

int dump_kernels(const Selection& selection, const Settings& settings) {
  const CaseList cases = select_cases(selection, settings.data.seed);
  bool is_whole = true;
  for (size_t i = selection.shard; i < cases.size(); i += selection.shards) {
    const Case c = cases[i];
    if (!c.skip.empty() || bytes_needed(c) > settings.memory_limit) {
      const char* reason = c.skip.empty() ? "needs more than --memory" : c.skip.c_str();
      std::printf("; %s\n; skipped: %s\n", cases.line(i).c_str(), reason);
      continue;
    }
    Problem problem(c, settings.data);
    for (gemm8_isa isa : settings.isas) {
      if (isa == GEMM8_ISA_AUTO) isa = gemm8_get_isa();
      std::printf("; %s: %s\n", gemm8_isa_name(isa), cases.line(i).c_str());
      Listing listing;
      visit_kernels(problem, isa, disassemble, &listing);
      if (listing.names.empty()) std::puts("; no generated code");
      is_whole &= listing.is_whole;
    }
  }
  return is_whole ? 0 : kExitFailed;
}

}  // namespace gemm8::driver
