// Where one scale is to be found for all of a float A, every task needs it. This finds it once,
// before the tasks start, so that they do not each read the whole of A.
#pragma once

#include "src/execute/job.hpp"
#include "src/host/execution.hpp"

namespace gemm8::detail {

class SharedScales {
 public:
  // A larger batch is cut into so few regions that each can look for itself.
  static constexpr int kMostMembers = 64;

  static bool are_needed(const Job& job) {
    return job.schedule.partition.parts() > 1 && job.problem.finds_a_scale() &&
           job.problem.a_quantization.form == Form::scalar && job.shape.count <= kMostMembers;
  }

  // Points the job at them if they are needed, so this must outlive its run.
  SharedScales(Job& job, const Execution& execution) {  // NOLINT(*-member-init)
    if (are_needed(job)) find(job, execution);
  }
  SharedScales(const SharedScales&) = delete;
  SharedScales& operator=(const SharedScales&) = delete;

 private:
  void find(Job& job, const Execution& execution);

  std::array<Quantizer, kMostMembers> quantizers_;
};

}  // namespace gemm8::detail
