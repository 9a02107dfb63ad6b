#include "ref/product.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "ref/loops.hpp"

namespace gemm8::ref {
namespace {

constexpr int64_t kTile = 3;       // 9 sums and 6 inputs fit in 16 vector registers
constexpr int64_t kVector = 16;    // values of a line in one register
constexpr int64_t kChunk = 32768;  // this many products of two bytes fit in int32
constexpr int64_t kCachedValues = 1 << 16;
constexpr int64_t kProductsPerTask = 1 << 23;

int64_t round_up(int64_t value, int64_t unit) { return (value + unit - 1) / unit * unit; }

}  // namespace

bool Product::Lines::load(int64_t count, int64_t k, const Grid& grid) {
  std::atomic<bool> changed = lines != round_up(count, kTile) || length != round_up(k, kVector);
  lines = round_up(count, kTile);
  length = round_up(k, kVector);
  values.resize(lines * length);
  sums.resize(lines);
  parallel_ranges(lines, 64 + 4 * kCachedValues / (k + 1), [&](int64_t begin, int64_t end) {
    std::vector<int16_t> line(length);
    for (int64_t i = begin; i < end; ++i) {
      (i < count ? grid : Grid{}).read(i, 0, k, line.data());
      sums[i] = std::accumulate(line.begin(), line.end(), int64_t{0});
      if (std::equal(line.begin(), line.end(), values.begin() + i * length)) continue;
      std::copy(line.begin(), line.end(), values.begin() + i * length);
      changed.store(true, std::memory_order_relaxed);
    }
  });
  return changed;
}

void Product::multiply_tile(int64_t i, int64_t j) {
  const int64_t length = a_.length;
  for (int64_t start = 0; start < length; start += kChunk) {
    const int16_t* a = &a_.values[i * length + start];
    const int16_t* b = &b_.values[j * length + start];
    const int64_t count = std::min(kChunk, length - start);
    int64_t* raw = &raw_[i * b_.lines + j];
    vectorized([=, stride = b_.lines] {
      int32_t sums[kTile][kTile] = {};
      for (int64_t p = 0; p < count; ++p) {
        for (int64_t r = 0; r < kTile; ++r) {
          for (int64_t c = 0; c < kTile; ++c) sums[r][c] += a[r * length + p] * b[c * length + p];
        }
      }
      for (int64_t r = 0; r < kTile; ++r) {
        for (int64_t c = 0; c < kTile; ++c) raw[r * stride + c] += sums[r][c];
      }
    });
  }
}

void Product::multiply(int64_t m, int64_t n, int64_t k, const Grid& a, const Grid& b) {
  k_ = k;
  higher_raw_.clear();
  higher_sums_.clear();
  const bool a_changed = a_.load(m, k, a);
  const bool b_changed = b_.load(n, k, b.transposed());
  if (!a_changed && !b_changed) return;
  raw_.assign(a_.lines * b_.lines, 0);
  // A range of columns stays in cache while the rows pass by.
  const int64_t columns = std::max(kCachedValues / (k + 1), kProductsPerTask / (m * k + 1)) + 1;
  parallel_ranges(b_.lines, round_up(columns, kTile), [&](int64_t begin, int64_t end) {
    for (int64_t i = 0; i < a_.lines; i += kTile) {
      for (int64_t j = begin; j < end; j += kTile) multiply_tile(i, j);
    }
  });
}

void Product::append_digit(int64_t m, int64_t n, int64_t k, const Grid& a, const Grid& b) {
  const auto carried = [](std::vector<Wide> higher, const std::vector<int64_t>& digit) {
    higher.resize(digit.size());
    for (size_t i = 0; i < digit.size(); ++i) higher[i] = (higher[i] + digit[i]) * 256;
    return higher;
  };
  std::vector<Wide> raw = carried(std::move(higher_raw_), raw_);
  std::vector<Wide> sums = carried(std::move(higher_sums_), a_.sums);
  multiply(m, n, k, a, b);
  higher_raw_ = std::move(raw);
  higher_sums_ = std::move(sums);
}

}  // namespace gemm8::ref
