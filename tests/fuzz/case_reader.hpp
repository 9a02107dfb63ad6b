// What the fuzzers of the file formats check: any bytes give either a clean message or cases
// whose lines read back.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "bench/driver/case/reader.hpp"

namespace gemm8::fuzz {

inline void require(bool condition, const std::string& what) {
  if (condition) return;
  std::fprintf(stderr, "violated for: %s\n", what.c_str());
  std::abort();
}

// The input is also the one file that can be included, from a form feed on.
inline int read_as(void (*read)(driver::Source&, driver::Reader&), const uint8_t* data,
                   size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  driver::Reader reader;
  reader.max_cases = 100;
  reader.identify = [](const std::string& path) { return std::optional(path.substr(0, 1)); };
  reader.load = [&, count = 0](const std::string&) mutable {
    if (++count > 4) throw driver::Mistake("enough includes");
    return std::string(bytes.substr(bytes.find('\f') + 1));
  };
  try {
    driver::Source source("input", bytes);
    driver::is_benchdnn_batch(source.text());
    driver::is_marian_trace(source.text());
    driver::is_verbose_log(source.text());
    driver::is_dlp_yaml(source.text());
    read(source, reader);
    reader.expand_problems();
  } catch (const std::runtime_error& error) {
    require(dynamic_cast<const driver::InputError*>(&error) != nullptr ||
                dynamic_cast<const driver::Mistake*>(&error) != nullptr,
            error.what());
    require(driver::printable(error.what()) == error.what(), error.what());
  }
  for (size_t i = 0; i < reader.cases.size(); ++i) {
    require(driver::to_line(reader.cases[i]) == reader.cases.line(i), reader.cases.line(i));
  }
  return 0;
}

}  // namespace gemm8::fuzz
