#include "settings.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <gemm8/gemm8.hpp>
#include <set>
#include <string>

#include "host_api.hpp"

namespace gemm8::ort {
namespace {

// The host cannot be asked for the size of its pool. By default it has a thread for each core.
int32_t count_cores() {
  std::set<std::string> cores;
  for (int cpu = 0;; ++cpu) {
    std::ifstream file("/sys/devices/system/cpu/cpu" + std::to_string(cpu) +
                       "/topology/thread_siblings_list");
    std::string siblings;
    if (!(file >> siblings)) break;
    cores.insert(siblings);
  }
  return cores.empty() ? gemm8_get_num_threads() : std::min<int>(cores.size(), GEMM8_MAX_THREADS);
}

}  // namespace

Settings read_settings(const OrtSessionOptions* options) {
  const auto number = [&](const std::string& key, int32_t otherwise, int32_t most) {
    const std::string text = Ort::ConstSessionOptions(options).GetConfigEntryOrDefault(
        key.c_str(), std::to_string(otherwise));
    int32_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || *end != '\0' || value < 0 || value > most) {
      throw std::invalid_argument(key + " is '" + text + "'; it must be a whole number from 0 to " +
                                  std::to_string(most));
    }
    return value;
  };
  const int32_t threads = number("ep.gemm8.threads", 0, GEMM8_MAX_THREADS);
  return {.threads = threads == 0 ? count_cores() : threads,
          .take_all = number("ep.gemm8.take_all", 0, 1) == 1,
          .quantize_activations = number("ep.gemm8.quantize_activations", 0, 1) == 1,
          .blocked_accuracy_level = number("session.qdq_matmulnbits_accuracy_level", 4, 4)};
}

}  // namespace gemm8::ort
