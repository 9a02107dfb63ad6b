#include "bench/driver/report/record.hpp"

namespace gemm8::driver {

const std::string& cpu_name() {
  static const std::string name = [] {
    gemm8_host_info host{.size = sizeof host};
    kLinked.check(gemm8_get_host_info(&host));
    return std::string(host.cpu_name);
  }();
  return name;
}

const std::string& build_name() {
  static const std::string name = std::string("gemm8 ") + gemm8_version() + ", " GEMM8_BUILD_NAME;
  return name;
}

}  // namespace gemm8::driver
