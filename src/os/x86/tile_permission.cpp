#include "src/os/x86/tile_permission.hpp"

#include <sys/syscall.h>
#include <unistd.h>

namespace gemm8::detail {

bool request_tile_permission() noexcept {
  constexpr int kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM, which older headers lack
  constexpr int kTileData = 18;
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}

}  // namespace gemm8::detail
