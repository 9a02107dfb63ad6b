#include "bench/peers/judge.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "gemm8/gemm8.hpp"
#include "ref/grouped.hpp"
#include "ref/oracle.hpp"

namespace gemm8::peers {
namespace {

template <typename T>
double count_beyond(const bench::Buffer& output, const std::vector<std::byte>& right,
                    double absolute, double relative) {
  const std::span<T> got = output.as<T>();
  const auto* wanted = reinterpret_cast<const T*>(right.data());
  int64_t count = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    const auto value = static_cast<double>(wanted[i]);
    count += std::fabs(got[i] - value) <= absolute + relative * std::fabs(value) ? 0 : 1;
  }
  return static_cast<double>(count);
}

double root_mean_square(const std::vector<std::byte>& floats) {
  const std::span values(reinterpret_cast<const float*>(floats.data()), floats.size() / 4);
  const double sum = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  return std::sqrt(sum / static_cast<double>(values.size()));
}

// The first index, the last, and others evenly between.
std::vector<int64_t> spread_over(int64_t size, int64_t most) {
  std::vector<int64_t> indices(std::min(size, most));
  for (int64_t i = 1; i < std::ssize(indices); ++i) {
    indices[i] = i * (size - 1) / (std::ssize(indices) - 1);
  }
  return indices;
}

template <class T>
std::vector<T> rows_of(std::span<T> all, int64_t count, const std::vector<int64_t>& rows) {
  std::vector<T> chosen;
  for (const int64_t row : rows) {
    const std::span<T> values = all.subspan(row * (all.size() / count), all.size() / count);
    chosen.insert(chosen.end(), values.begin(), values.end());
  }
  return chosen;
}

double wrong_on_lattice(const bench::Workload& workload) {
  const bench::Work& work = workload.work();
  const std::vector<int64_t> rows = spread_over(work.m, 16), columns = spread_over(work.n, 97);
  const std::vector<float> a = rows_of(workload.input().as<float>(), work.m, rows);
  const std::vector<uint8_t> b = rows_of(workload.weights().as<uint8_t>(), work.n, columns);
  const std::vector<float> right =
      ref::decode_gguf(*workload.gguf_block(), work.k, std::ssize(columns), b.data())
          .multiply(std::ssize(rows), std::span(a));
  double wrong = 0;
  for (size_t at = 0; at < right.size(); ++at) {
    const int64_t place = rows[at / columns.size()] * work.n + columns[at % columns.size()];
    wrong += workload.output().as<float>()[place] == right[at] ? 0 : 1;
  }
  return wrong / static_cast<double>(right.size());
}

}  // namespace

bool Judge::can_judge() const {
  return workload_.work().kind != bench::Kind::kImport || workload_.gguf_block() != nullptr;
}

void Judge::run_afresh(const std::function<void()>& run) const {
  std::memset(workload_.output().data(), 0x5A, workload_.output().size());
  run();
}

double Judge::strictly(const std::function<void()>& run) {
  if (workload_.work().kind == bench::Kind::kImport) {
    return std::ranges::equal(Packed(workload_.grouped()).unpack_gguf(), workload_.weights().as())
               ? 0
               : 1;
  }
  run_afresh(run);
  const std::span<std::byte> output = workload_.output().as();
  if (!right_.empty() && std::memcmp(output.data(), right_.data(), output.size()) == 0) return 0;
  if (workload_.gguf_block() != nullptr) {
    // A second result must be the first in every place, and not only on the lattice.
    const double wrong = right_.empty() ? wrong_on_lattice(workload_)
                                        : count_beyond<float>(workload_.output(), right_, 0, 0) /
                                              (static_cast<double>(output.size()) / 4);
    if (wrong == 0) right_.assign(output.begin(), output.end());
    return wrong;
  }
  const ref::Verdict verdict =
      std::visit([](const auto& desc) { return ref::Oracle().check(desc); }, workload_.desc());
  if (verdict.passed()) right_.assign(output.begin(), output.end());
  return static_cast<double>(verdict.wrong) / static_cast<double>(verdict.elements);
}

std::optional<double> Judge::leniently(const std::function<void()>& run) const {
  run_afresh(run);
  if (right_.empty()) return std::nullopt;
  const bench::Work& work = workload_.work();
  const bench::Buffer& output = workload_.output();
  // The padding between rows is the same in both, and is not counted.
  const double bytes = static_cast<double>(output.size()) * work.n / (work.n + work.padding);
  if (workload_.gguf_block() != nullptr) {
    // Two roundings of A to 8 bits differ by about 1% of a typical output.
    return count_beyond<float>(output, right_, 0.06 * root_mean_square(right_), 0) / (bytes / 4);
  }
  switch (work.c_type) {
    case GEMM8_F32:
      return count_beyond<float>(output, right_, 1e-4, 1e-4) / (bytes / 4);
    case GEMM8_S32:
      return count_beyond<int32_t>(output, right_, 0, 0) / (bytes / 4);
    case GEMM8_S8:
      return count_beyond<int8_t>(output, right_, 1, 0) / bytes;
    default:
      return count_beyond<uint8_t>(output, right_, 1, 0) / bytes;
  }
}

}  // namespace gemm8::peers
