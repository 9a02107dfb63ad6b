// The exact integer product of two byte matrices.
#pragma once

#include <vector>

#include "ref/grid.hpp"
#include "ref/number.hpp"

namespace gemm8::ref {

class Product {
 public:
  // Does nothing if the values are those of the call before.
  void multiply(int64_t m, int64_t n, int64_t k, const Grid& a, const Grid& b);
  // For an A of larger values, given as digits of base 256 from the highest down. This takes the
  // next digit, after multiply() has taken the first.
  void append_digit(int64_t m, int64_t n, int64_t k, const Grid& a, const Grid& b);

  // The sum over k of (A[i,k] - za) * (B[k,j] - zb).
  Wide sum(int64_t i, int64_t j, int64_t za, int64_t zb) const {
    Wide raw = raw_[i * b_.lines + j];
    if (!higher_raw_.empty()) raw += higher_raw_[i * b_.lines + j] - zb * higher_sums_[i];
    if (za == 0 && zb == 0) return raw;
    return raw - Wide{za} * b_.sums[j] - Wide{zb} * a_.sums[i] + Wide{za * zb} * k_;
  }

 private:
  // The rows of A or the columns of B, padded with zeros in both directions.
  struct Lines {
    int64_t lines = 0;
    int64_t length = 0;
    std::vector<int16_t> values;
    std::vector<int64_t> sums;

    // Returns whether anything changed.
    bool load(int64_t count, int64_t k, const Grid& grid);
  };

  void multiply_tile(int64_t i, int64_t j);

  int64_t k_ = 0;
  Lines a_;
  Lines b_;
  std::vector<int64_t> raw_;
  std::vector<Wide> higher_raw_, higher_sums_;  // what the earlier digits add to raw_ and a_.sums
};

}  // namespace gemm8::ref
