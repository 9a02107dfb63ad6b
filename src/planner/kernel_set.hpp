// The kernels that one kind of problem uses, whatever its sizes. A plan owns a complete set. Other
// calls share a few sets on each thread, which grow as new shapes come.
#pragma once

#include <forward_list>
#include <vector>

#include "src/host/kernel_cache.hpp"
#include "src/planner/schedule.hpp"

namespace gemm8::detail {

struct Kernels {
  Tiling final;     // runs the epilogue
  Tiling partial;   // stores the sums
  Tiling quantize;  // makes bytes of a float A
};

// The host has stopped giving executable memory; a second try gets the portable ISA.
struct CodeRefused {};

class KernelSet {
 public:
  enum class Mode : uint8_t { generate, keys_only };

  explicit KernelSet(const Problem& problem, Mode mode = Mode::generate);

  // Whether the same kernels would do. Sizes, strides and values play no part.
  bool serves(const Problem& problem) const;

  // Makes the kernels that are missing.
  Kernels add(const Shape& shape, const Schedule& schedule);
  // None may be missing.
  Kernels get(const Shape& shape, const Schedule& schedule) const;

  // In the order of their making.
  std::vector<const KernelKey*> keys() const;

 private:
  enum class Role : uint8_t {
    final,
    partial,
    quantize,
    finish,  // the final kernel of a family that leaves its sums
  };
  // What tells the kernels of one set apart.
  struct Id {
    const KernelFamily* family;
    Role role;
    Isa isa;
    uint8_t rows, vectors;
    bool masked;
    uint8_t variant;

    bool operator==(const Id&) const = default;
  };
  struct Entry {
    Id id;
    Kernel kernel;
    std::shared_ptr<const void> code;
  };

  template <class Find>
  static Kernels select(const Shape& shape, const Schedule& schedule, Find&& find);
  const Kernel* find(const Id& id) const;
  const Kernel* make(const Id& id);
  KernelKey key_of(const Id& id) const;

  Traits traits_;
  Program program_;
  Mode mode_;
  std::forward_list<Entry> entries_;
};

}  // namespace gemm8::detail
