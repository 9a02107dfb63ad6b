// The command `info`.
#include <cstdio>

#include "bench/driver/commands.hpp"

namespace gemm8::driver {

int show_info() {
  gemm8_host_info host{.size = sizeof host};
  kLinked.check(gemm8_get_host_info(&host));
  const gemm8_isa chosen = gemm8_get_isa();
  std::printf("version: %s\ncpu: %s\n", gemm8_version(), host.cpu_name);
  std::printf("caches: L1 %ld KiB, L2 %ld KiB, L3 %ld KiB\n", host.l1_bytes >> 10,
              host.l2_bytes >> 10, host.l3_bytes >> 10);
  std::printf("threads: %d (%s OpenMP)\n", gemm8_get_num_threads(),
              host.has_openmp != 0 ? "with" : "without");
  std::printf("isa: %s\n", gemm8_isa_name(chosen));
  for (gemm8_isa isa = GEMM8_ISA_PORTABLE; gemm8_isa_name(isa) != nullptr; ++isa) {
    const char* obstacle = gemm8_isa_obstacle(isa);
    const char* usable = isa == chosen ? "chosen" : "available";
    std::printf("  %-12s %s%s\n", gemm8_isa_name(isa), obstacle != nullptr ? "not used: " : usable,
                obstacle != nullptr ? obstacle : "");
  }
  if (host.environment_errors[0] != '\0') std::printf("ignored:\n%s", host.environment_errors);
  return 0;
}

}  // namespace gemm8::driver
