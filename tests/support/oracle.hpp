// The oracle's verdict on a finished call, as an assertion.
#pragma once

#include <gtest/gtest.h>

#include "ref/oracle.hpp"

namespace gemm8::test {

// The descriptor must have a plain B or filter. `before` is as for ref::Oracle::check.
template <class Desc>
testing::AssertionResult oracle_accepts(const Desc& desc, const void* before = nullptr) {
  const ref::Verdict verdict = ref::Oracle().check(desc, before);
  if (verdict.passed()) return testing::AssertionSuccess();
  const ref::Mismatch& first = *verdict.first_wrong;
  return testing::AssertionFailure()
         << verdict.wrong << " of " << verdict.elements << " results are wrong; C[" << first.row
         << ", " << first.column << "] is " << first.got << ", not in [" << first.low << ", "
         << first.high << "]";
}

}  // namespace gemm8::test
