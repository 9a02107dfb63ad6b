// Fuzzes the reader of AMD's records and gemm8's own.
#include "tests/fuzz/case_reader.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  return gemm8::fuzz::read_as(gemm8::driver::read_records, data, size);
}
