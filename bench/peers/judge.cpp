#include "bench/peers/judge.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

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

}  // namespace

void Judge::run_afresh(const std::function<void()>& run) const {
  std::memset(workload_.output().data(), 0x5A, workload_.output().size());
  run();
}

double Judge::strictly(const std::function<void()>& run) {
  run_afresh(run);
  const std::span<std::byte> output = workload_.output().as();
  if (!right_.empty() && std::memcmp(output.data(), right_.data(), output.size()) == 0) return 0;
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
