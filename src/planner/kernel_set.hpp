// The kernels that one kind of problem uses, whatever its shape: whole tiles and tails, for the
// last block of K and for the others. A plan owns a full set; other calls share a few per thread.
#pragma once

#include <forward_list>

#include "src/host/kernel_cache.hpp"
#include "src/planner/schedule.hpp"

namespace gemm8::detail {

struct Kernel {
  uint32_t id;  // within its set
  KernelKey key;
  CachedKernel code;
};

// Enough to cover any block of a problem. Those that it has no need of are null.
struct Tiling {
  struct Band {
    const Kernel* whole = nullptr;
    const Kernel* tail = nullptr;
    int columns = 0;  // of a whole tile
  };
  int rows = 1;  // of a whole tile
  bool reads_b = false;
  Band full_height;
  Band last_rows;

  // Covers rows x columns from the block's corner.
  void run(KernelArgs& args, int64_t block_rows, int64_t block_columns) const;
};

struct Kernels {
  Tiling final;     // runs the epilogue
  Tiling partial;   // stores sums over earlier blocks of K
  Tiling quantize;  // makes bytes of a float A
};

// The slots of the quantizing pass.
enum QuantizeSlot : uint8_t { kQuantized, kDivisor, kShift, kLeast, kMost };

// The host has stopped giving executable memory; a second try gets the portable ISA.
struct CodeRefused {};

class KernelSet {
 public:
  enum class Mode : uint8_t { generate, keys_only };

  KernelSet(const Problem& problem, Isa isa, Mode mode = Mode::generate);

  // Whether the same kernels would do. Sizes, strides and values play no part.
  bool serves(const Problem& problem, Isa isa) const;

  // Makes what is missing. Once it has seen a schedule and its tails, it changes nothing.
  Kernels select(const Problem& problem, const Schedule& schedule, int64_t m);

  const std::forward_list<Kernel>& kernels() const { return kernels_; }

 private:
  enum class Role : uint8_t { final, partial, quantize };

  // With the program, all that the keys depend on besides the schedule.
  struct Traits {
    Isa isa;
    Kind kind;
    Type a_source, a_type, b_type;
    bool has_a_zero_point, is_narrow;
    Type b_zero_point_type;
    Form b_zero_point_form;

    bool operator==(const Traits&) const = default;
  };
  static Traits traits_of(const Problem& problem, Isa isa);

  Tiling tiling(Role role, Isa isa, Method method, int tile_rows, int64_t m, int64_t n);
  const Kernel* find(Role role, Isa isa, Method method, int rows, int columns);
  Program make_program(Role role, Method method) const;

  Traits traits_;
  Program program_;
  Mode mode_;
  std::forward_list<Kernel> kernels_;
};

// One of the calling thread's latest few sets.
std::shared_ptr<KernelSet> recent_kernel_set(const Problem& problem, Isa isa);

}  // namespace gemm8::detail
