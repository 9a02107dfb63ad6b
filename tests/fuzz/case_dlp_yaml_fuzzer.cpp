// Fuzzes the reader of AOCL-DLP's YAML.
#include "tests/fuzz/case_reader.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return gemm8::fuzz::read_as(gemm8::driver::read_dlp_yaml, data, size);
}
