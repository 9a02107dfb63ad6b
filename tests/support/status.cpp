#include "tests/support/status.hpp"

namespace gemm8::test {

testing::AssertionResult is_ok(gemm8_status status) {
  if (status == GEMM8_OK) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status << ": " << gemm8_last_error();
}

testing::AssertionResult is_refused(gemm8_status status, std::string_view words,
                                    gemm8_status expected) {
  if (status == GEMM8_OK) return testing::AssertionFailure() << "the call succeeded";
  const std::string_view message = gemm8_last_error();
  if (status == expected && message.find(words) != std::string_view::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "status " << status << " \"" << message << "\", not status "
                                     << expected << " with \"" << words << '"';
}

}  // namespace gemm8::test
