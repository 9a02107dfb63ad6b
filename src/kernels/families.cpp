// The list of kernel families. Each is defined in a file of its own.
#include "src/kernels/family.hpp"

namespace gemm8::detail {

extern const KernelFamily kElementwise, kPortable, kPortableDepthwise, kPortableGrouped;
#ifdef __x86_64__
extern const KernelFamily kVnni, kAmx, kChains, kSignTable, kSignFlip, kSignMirror, kUnpacked,
    kUnpackedVnni, kDots, kPackedDots, kColumnDots, kVectorDots, kDirectVnni, kDirectMirror,
    kWinograd, kDepthwiseVnni, kDepthwise, kGroupedVnni, kGroupedWords;
#endif

std::span<const KernelFamily* const> all_families() {
  static constexpr std::array kAll{
#ifdef __x86_64__
      &kVnni,           &kAmx,          &kChains,
      &kSignTable,      &kSignFlip,     &kSignMirror,
      &kUnpacked,       &kUnpackedVnni, &kDots,
      &kPackedDots,     &kColumnDots,   &kVectorDots,
      &kDirectVnni,     &kDirectMirror, &kWinograd,
      &kDepthwiseVnni,  &kDepthwise,    &kGroupedVnni,
      &kGroupedWords,
#endif
      &kElementwise,    &kPortable,     &kPortableDepthwise,
      &kPortableGrouped};
  return kAll;
}

const KernelFamily& elementwise_family() { return kElementwise; }

}  // namespace gemm8::detail
