#include "jit/x86/generate.hpp"

#include <memory>
#include <string_view>

#include "jit/x86/assembler.hpp"

namespace gemm8::detail::jit {
namespace {

// Pages that stay untouched cost nothing, so this is generous.
size_t code_capacity(const KernelKey& key) {
  constexpr size_t kNestBytes = 65536;
  constexpr size_t kBytesPerStepAndVector = 512;
  const size_t vectors = std::max(key.rows * key.vectors, 2 * key.vectors);
  return kNestBytes + (key.program.step_count + 1) * vectors * kBytesPerStepAndVector;
}

}  // namespace

MachineCode generate(const KernelKey& key) {
  struct alignas(64) Line {
    uint8_t bytes[64];
  };
  const size_t capacity = code_capacity(key);
  const std::unique_ptr<Line[]> buffer(new Line[capacity / sizeof(Line)]);
  Assembler assembler(key, reinterpret_cast<uint8_t*>(buffer.get()), capacity);
  key.emitter(assembler);
  return assembler.finish();
}

std::string kernel_name(const KernelKey& key) {
  char name[128];
  std::snprintf(
      name, sizeof name, "gemm8_%s_%s_%s%s_%s_%dx%d%s_%08zx", name_of(key.isa), key.family,
      name_of(key.a_type), key.b_type == Type::none ? "" : name_of(key.b_type),
      name_of(key.program.output.type), key.rows, key.vectors * row_of(key.isa).lanes,
      key.masked ? "_tail" : "", std::hash<std::string_view>()(key.program.bytes()) >> 32);
  return name;
}

}  // namespace gemm8::detail::jit
