// The list of kernel families. Each is defined in a file of its own.
#include "src/kernels/family.hpp"

namespace gemm8::detail {

extern const KernelFamily kElementwise, kPortable, kPortableDepthwise;
#ifdef __x86_64__
extern const KernelFamily kVnni, kAmx, kSignTable, kSignFlip, kSignMirror, kUnpacked, kUnpackedVnni,
    kDots, kPackedDots, kDirectVnni, kDirectMirror, kWinograd, kDepthwiseVnni, kDepthwise;
#endif

std::span<const KernelFamily* const> all_families() {
  static constexpr std::array kAll{
#ifdef __x86_64__
      &kVnni,          &kAmx,       &kSignTable,        &kSignFlip,   &kSignMirror,   &kUnpacked,
      &kUnpackedVnni,  &kDots,      &kPackedDots,       &kDirectVnni, &kDirectMirror, &kWinograd,
      &kDepthwiseVnni, &kDepthwise,
#endif
      &kElementwise,   &kPortable,  &kPortableDepthwise};
  return kAll;
}

const KernelFamily& elementwise_family() { return kElementwise; }

}  // namespace gemm8::detail
