// Short ways to read text and to state what should come of it.
#pragma once

#include <gtest/gtest.h>

#include "bench/driver/case/read.hpp"

namespace gemm8::driver::reading {

using Lines = std::vector<std::string>;

inline Lines lines_of(const CaseList& cases) {
  Lines lines;
  for (size_t i = 0; i < cases.size(); ++i) lines.push_back(cases.line(i));
  return lines;
}

inline Lines list(std::string_view text, ReadAs as = ReadAs::both) {
  return lines_of(read_text(text, "file", as));
}

inline Case only_case(std::string_view text) {
  const CaseList cases = read_text(text, "file");
  EXPECT_EQ(cases.size(), 1U) << text;
  return cases[0];
}

template <class Read>
std::string error_from(Read read) {
  try {
    read();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

struct Refusal {
  std::string text;
  std::string_view words;
  int line = 1;
};

inline void expect_refusals(const std::vector<Refusal>& refusals) {
  for (const Refusal& refusal : refusals) {
    const std::string message = error_from([&] { read_text(refusal.text, "file"); });
    EXPECT_TRUE(message.starts_with("file:" + std::to_string(refusal.line) + ": ") &&
                message.find(refusal.words) != std::string::npos)
        << refusal.text.substr(0, 200) << "\n  gave: " << message << "\n  not: " << refusal.words;
  }
}

}  // namespace gemm8::driver::reading
