// A problem that is planned for any number of items, which are rows or a convolution's images. It
// never changes, so any number of threads may run it at once.
#pragma once

#include "src/execute/direct_call.hpp"
#include "src/host/execution.hpp"

namespace gemm8::detail {

class Prepared {
 public:
  // `problem` takes any m, and must outlive this. `likely_items` may have any value.
  Prepared(const Problem& problem, const Machine& machine, int64_t likely_items);

  const Machine& machine() const { return machine_; }
  // Beyond this the rows of some operand would overlap, or a size would pass its limit.
  int64_t most_items() const { return most_items_; }
  // Enough for any run of up to `items`.
  size_t workspace_size(int64_t items) const;

  // For 1 to most_items(). Checks the addresses, as the plan's creation could not.
  void run(int64_t items, const void* a, void* c, const gemm8_context* context) const {
    const Ready* ready = ready_for(items);
    if (ready != nullptr && context == nullptr && ready->direct && ready->direct->run(a, c)) return;
    run_as_job(items, a, c, resolve_execution(context, machine_));
  }

  // Whether `other` can use these kernels, and a run of it, which has its own B.
  bool serves(const Problem& other) const;
  void run(const Problem& other, const Execution& execution) const;

 private:
  struct Ready {
    Recipe recipe;
    std::optional<DirectCall> direct;
  };
  struct DerivedB {
    const KernelFamily* family;
    std::shared_ptr<const std::byte> panels;
  };

  const Ready* ready_for(int64_t items) const {
    if (items <= std::ssize(ready_)) return &ready_[items - 1];
    return items == likely_items_ ? &*likely_ : nullptr;
  }
  std::optional<Ready> make_ready(int64_t items) const;
  Shape shape_for(int64_t items) const;
  template <class Visit>
  void for_each_distinct_shape(int64_t most, Visit&& visit) const;
  Recipe recipe_for(const Shape& shape, const Machine& machine) const;
  Job job_for(const Recipe& recipe) const;
  void run_as_job(int64_t items, const void* a, void* c, const Execution& execution) const;

  const Problem& problem_;
  Machine machine_;
  int64_t most_items_;
  KernelSet kernels_;
  std::vector<DerivedB> derived_;
  std::vector<Ready> ready_;  // for the first few numbers of items
  int64_t likely_items_ = 0;
  std::optional<Ready> likely_;
};

}  // namespace gemm8::detail
