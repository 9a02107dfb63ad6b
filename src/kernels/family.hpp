// A kernel family is one way to find the sums, such as "with vpdpbusd, B packed". Its record says
// all that the planner and the executor need to know of it, so that they name no family.
//
// The planner asks each family whether it applies and what it would cost, and takes the cheapest.
// The executor then goes through C a block at a time, and through K a block at a time. At each
// step it lays out A and B as the record asks, and calls the kernels. A field that is left out
// takes the usual case.
#pragma once

#include <initializer_list>

#include "src/kernels/machine.hpp"
#include "src/kernels/shape.hpp"
#include "src/kernels/tiling.hpp"

namespace gemm8::detail {

class IsaSet {
 public:
  constexpr IsaSet(std::initializer_list<Isa> members) {
    for (const Isa isa : members) bits_ |= 1U << static_cast<int>(isa);
  }
  constexpr bool has(Isa isa) const { return (bits_ >> static_cast<int>(isa) & 1) != 0; }

 private:
  unsigned bits_ = 0;
};

constexpr int kMaxTileRows = 32;

struct TileShape {
  int rows;                 // at most kMaxTileRows
  int columns;              // divides kStripColumns
  int depth_step = 1;       // the kernel takes K in such steps, a power of two
  bool stops_at_k = false;  // it can end with part of a step, and reads no byte past a row
  // A family that does not call its kernels on whole blocks says how tall the tile must be for the
  // rows that are left over. 0 means that there are none, and 1 serves for any number.
  std::optional<int64_t> leftover_rows{};
  uint8_t variant = 0;      // for the emitter
  int64_t row_step = rows;  // blocks begin at multiples of this many rows
};

// The most of the problem that one thread works on at a time. Scratch is sized by these alone.
struct Blocks {
  int64_t m, n, k;
};

// A rectangle of C.
struct Region {
  int64_t row, rows;
  int64_t column, columns;
};

// A few rows of A, over one block of K, as bytes. With Traits::quantizes_by_span they are the
// caller's floats instead.
struct Chunk {
  View bytes;  // with contiguous rows, which may end at a guard page
  int64_t rows;
  int64_t depth;  // above 0
};

// Scales or zero points of a chunk, with a column for each `k_group` values of all of K.
struct AlongK {
  View values{};  // empty if they do not vary along K
  int64_t k_group = 0;
};

// The place of a chunk in the block of A that a kernel will read.
struct ChunkTarget {
  std::byte* block;
  int64_t block_rows;
  int64_t first_row;  // in the block
  Type b_type;
  const int32_t* zero_points;  // these two have a value for each row of the chunk
  int32_t* row_terms;          // to add to
  GroupFormat groups{};
  int64_t first = 0;  // along K
  AlongK group_scales{}, group_zero_points{};
};

// The usual kernel reads A as rows of bytes, in place if it can.
struct APacker {
  int64_t (*row_bytes)(int64_t depth) = nullptr;  // null: as `offset` says for one row, and padded
  void (*pack)(const Chunk& chunk, const ChunkTarget& target) = nullptr;
  // Where K value `first`, a multiple of 64 and of the tile's step, lies in a block that is packed.
  int64_t (*offset)(const GroupFormat& groups, int64_t block_rows, int64_t first) = nullptr;
  bool reads_image = false;  // `multiply` gets a convolution's input as it is
};

// One panel of packed B (see base/types.hpp), over one block of K.
struct Panel {
  const std::byte* quads;
  int64_t depth;
  const int32_t* zero_points;  // of its 16 columns
  Isa isa;                     // of the kernels that will read it
};

// The usual kernel reads packed B, which the executor makes if the caller has not.
struct BPacker {
  // For a kernel that wants each panel in a form that is derived from the packed one. A size of 0
  // means that the packed one will do for this shape.
  int64_t (*panel_bytes)(const Shape& shape, int64_t depth) = nullptr;
  void (*derive)(const Shape& shape, const Panel& panel, std::byte* to) = nullptr;
  int64_t most_kept_bytes = 0;  // a plan derives that form once, if it is no larger than this
  bool reads_plain_b = false;   // `multiply` gets the caller's B as it is
};

// The exact result is the sum of (a - za)(b - zb). The usual kernel sums the products ab alone,
// and the epilogue takes off za * (sum of b) and (sum of a - za) * zb.
struct Corrections {
  // The type that the kernel wants A in, if not its own. A change of type shifts A by 128.
  Type (*a_type)(const Traits& traits) = nullptr;
  bool takes_b_as_signed = false;  // it reads a u8 weight b as b - 128
  bool leaves_row_terms = false;   // its sums lack what the packer adds to ChunkTarget::row_terms
  // The family subtracts these zero points itself, in 16 bits.
  bool subtracts_a_zero_point = false;
  bool subtracts_b_zero_point = false;
};

// One block of C over one block of K, for a family with loops of its own.
struct BlockStep {
  const Shape& shape;
  Isa isa;
  Region block;
  int64_t first, depth;  // along K
  bool has_new_a;  // if not, the last step had the same part of A, and scratch is as it left it
  View a, b;       // whole, as the caller gave them; or for A, a convolution's sheet
  int32_t a_zero_point;  // of the block's first row
  View sums;             // for the block, in whole strips: where leaves_sums says that they go
  const Tiling& kernels;
  KernelArgs& args;  // ready for kernels.run(), but for what the family reads as it is
};

struct KernelFamily {
  const char* name;
  Kind kind = Kind::product;
  IsaSet isas;                // it also runs where an ISA has one of these as its base
  bool takes_groups = false;  // it is for products with groups along K, and for no others

  bool (*applies)(const Shape& shape, Isa isa) = nullptr;  // null: to every shape of its kind
  // Roughly, for one product of the batch on one thread, without the epilogue. It grows with m.
  double (*nanoseconds)(const Shape& shape, Isa isa);

  // For a call of `rows` rows.
  TileShape (*tile)(const Shape& shape, Isa isa, int64_t rows);
  // The planner rounds m and n to whole tiles and strips. k is the problem's or a multiple of 64.
  Blocks (*blocks)(const Shape& shape, const Machine& machine);
  int64_t (*scratch_bytes)(const Shape& shape, const Blocks& blocks) = nullptr;

  APacker a{};
  BPacker b{};
  Corrections corrections{};

  jit::Emitter emitter = nullptr;
  KernelFn portable_kernel = nullptr;  // takes its place on Isa::portable
  // Takes the place of step.kernels.run().
  void (*multiply)(const BlockStep& step) = nullptr;
  bool leaves_sums = false;  // in BlockStep::sums, and an elementwise kernel runs the epilogue
  // Those sums are one column without gaps, and that kernel takes it as a row.
  bool leaves_a_column = false;

  // Called around a thread's kernels, for state in the CPU. Both get the same 64 bytes.
  void (*enter)(std::byte* saved) = nullptr;
  void (*leave)(const std::byte* saved) = nullptr;

  bool shifts_b(const Traits& traits) const {
    return corrections.takes_b_as_signed && traits.b_type == Type::u8;
  }
  Type kernel_a_type(const Traits& traits) const {
    return corrections.a_type != nullptr ? corrections.a_type(traits) : traits.a_type;
  }
  // What that adds to each value of A.
  int32_t a_shift(const Traits& traits) const {
    const Type type = kernel_a_type(traits);
    return type == traits.a_type ? 0 : type == Type::u8 ? 128 : -128;
  }
  bool needs_column_sums(const Traits& traits) const {
    return (traits.has_a_zero_point || a_shift(traits) != 0) && !corrections.subtracts_a_zero_point;
  }
  bool needs_row_sums(const Traits& traits) const {
    return shifts_b(traits) || (traits.has_b_zero_point() && !corrections.subtracts_b_zero_point);
  }
  bool reads_byte_rows() const {
    return kind == Kind::product && a.pack == nullptr && !a.reads_image;
  }
  bool derives_b(const Shape& shape) const {
    return b.derive != nullptr && b.panel_bytes(shape, shape.k) > 0;
  }
  // Of one whole B in the derived form.
  int64_t derived_bytes(const Shape& shape) const {
    return ceil_div(shape.n, kPanelColumns) * b.panel_bytes(shape, shape.k);
  }
  // Whether a plan derives that once.
  bool keeps_derived_b(const Shape& shape) const {
    return shape.keeps_b && derives_b(shape) &&
           derived_bytes(shape) <= b.most_kept_bytes / shape.count;
  }
};

// Holds the CPU in the state that a family's kernels need.
class FamilyScope {
 public:
  explicit FamilyScope(const KernelFamily& family) : family_(family) {  // NOLINT(*-member-init)
    if (family_.enter != nullptr) family_.enter(saved_);
  }
  ~FamilyScope() {
    if (family_.leave != nullptr) family_.leave(saved_);
  }
  FamilyScope(const FamilyScope&) = delete;
  FamilyScope& operator=(const FamilyScope&) = delete;

 private:
  const KernelFamily& family_;
  std::byte saved_[64];
};

// Every family of this build. Of two that cost the same, the planner takes the earlier.
std::span<const KernelFamily* const> all_families();

// The family with no product. It also quantizes A, and finishes the sums that others leave.
const KernelFamily& elementwise_family();

}  // namespace gemm8::detail
