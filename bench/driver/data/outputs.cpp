// What a Problem does with its outputs, before and after a run.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "bench/driver/data/problem.hpp"

namespace gemm8::driver {

void Problem::reset_outputs() {
  for (const Output& output : outputs) {
    if (output.before.empty()) {
      output.tensor.fill_with_junk();
    } else {
      std::ranges::copy(output.before, output.tensor.bytes.begin());
    }
  }
}

bool Problem::reads_outputs() const {
  return std::ranges::any_of(outputs, [](const Output& output) { return !output.before.empty(); });
}

uint64_t Problem::checksum() const {
  XXH3_state_t state{};
  XXH3_64bits_reset(&state);
  for (const Output& output : outputs) {
    const Tensor& tensor = output.tensor;
    if (tensor.elements() == 0) continue;
    std::vector<std::byte> row(tensor.columns * tensor.element_size());
    for (int64_t matrix = 0; matrix < std::ssize(tensor.starts); ++matrix) {
      for (int64_t i = 0; i < tensor.rows; ++i) {
        tensor.read_row(matrix, i, row.data());
        XXH3_64bits_update(&state, row.data(), row.size());
      }
    }
  }
  return XXH3_64bits_digest(&state);
}

std::string Problem::check_padding() const {
  for (const Output& output : outputs) {
    if (!output.tensor.has_padding()) continue;
    // With junk over the elements too, a copy must be junk throughout.
    const std::byte junk = junk_for(output.tensor.type);
    std::vector<std::byte> copy(output.tensor.bytes.begin(), output.tensor.bytes.end());
    Tensor tensor = output.tensor;
    tensor.bytes = copy;
    const std::vector<std::byte> row(tensor.columns * tensor.element_size(), junk);
    for (int64_t matrix = 0; matrix < std::ssize(tensor.starts); ++matrix) {
      for (int64_t i = 0; i < tensor.rows; ++i) tensor.write_row(matrix, i, row.data());
    }
    const auto written = std::ranges::find_if(copy, [&](std::byte b) { return b != junk; });
    if (written == copy.end()) continue;
    return "wrote to the padding of C, at element offset " +
           std::to_string((written - copy.begin()) / tensor.element_size());
  }
  return "";
}

}  // namespace gemm8::driver
