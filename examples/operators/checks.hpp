// Data and checks for the operator examples.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <random>
#include <vector>

inline std::mt19937 generator(1);
inline int failed_checks = 0;

// From low to high. Integers take both ends.
template <class T>
std::vector<T> random_values(int64_t count, double low, double high) {
  std::uniform_real_distribution<double> uniform(0, high - low + (std::is_integral_v<T> ? 1 : 0));
  std::vector<T> values(count);
  for (T& value : values) {
    const double above_low = uniform(generator);
    value = static_cast<T>(low + (std::is_integral_v<T> ? std::floor(above_low) : above_low));
  }
  return values;
}

// is_right(i, j) must hold for every element of an m x n result.
template <class Predicate>
void check(const char* name, int64_t m, int64_t n, Predicate is_right) {
  int wrong = 0;
  for (int64_t i = 0; i < m * n; ++i) wrong += is_right(i / n, i % n) ? 0 : 1;
  std::printf("%-48s %d of %d wrong\n", name, wrong, static_cast<int>(m * n));
  if (wrong != 0) ++failed_checks;
}
