// Where one scale is to be found for all of a float A, or of an image, every task needs it. This
// finds it once, before the tasks start, so that they do not each read the whole of A.
#pragma once

#include "src/execute/job.hpp"
#include "src/host/execution.hpp"

namespace gemm8::detail {

class SharedScales {
 public:
  // A larger batch is cut into so few regions that each can look for itself.
  static constexpr int kMostParts = 256;

  static bool are_needed(const Job& job) {
    if (!job.problem.finds_a_scale()) return false;
    const bool is_cut = job.schedule.partition.parts() > 1;
    const bool is_shared = job.shape.patches
                               ? is_cut || job.shape.count > 1
                               : is_cut && job.problem.a_quantization.form == Form::scalar;
    return is_shared && job.scaled_parts() <= kMostParts;
  }

  // Points the job at them if they are needed, so this must outlive its run.
  SharedScales(Job& job, const Execution& execution) {  // NOLINT(*-member-init)
    if (are_needed(job)) find(job, execution);
  }
  SharedScales(const SharedScales&) = delete;
  SharedScales& operator=(const SharedScales&) = delete;

 private:
  void find(Job& job, const Execution& execution);

  std::array<Quantizer, kMostParts> quantizers_;
};

}  // namespace gemm8::detail
