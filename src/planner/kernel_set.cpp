#include "src/planner/kernel_set.hpp"

#include "src/planner/programs.hpp"
#include "src/planner/shape_of.hpp"

namespace gemm8::detail {

KernelSet::KernelSet(const Problem& problem, Mode mode)
    : traits_(traits_of(problem)), program_(problem.program), mode_(mode) {}

bool KernelSet::serves(const Problem& problem) const {
  return traits_ == traits_of(problem) && program_.bytes() == problem.program.bytes();
}

KernelKey KernelSet::key_of(const Id& id) const {
  const bool is_pass = id.role == Role::quantize || id.role == Role::finish;
  const KernelFamily& family = is_pass ? elementwise_family() : *id.family;
  KernelKey key{.family = family.name,
                .emitter = family.emitter,
                .isa = id.isa,
                .a_type = id.role == Role::finish ? Type::s32 : traits_.a_source,
                .rows = id.rows,
                .vectors = id.vectors,
                .masked = id.masked,
                .variant = id.variant,
                .program = id.role == Role::partial ? partial_program()
                           : id.role == Role::quantize
                               ? quantize_program(traits_)
                               : final_program(*id.family, traits_, program_)};
  if (family.kind != Kind::elementwise) {
    key.a_type = family.kernel_a_type(traits_);
    key.b_type = traits_.b_type;
    key.groups = traits_.groups;
  }
  return key;
}

const Kernel* KernelSet::find(const Id& id) const {
  const auto found = std::ranges::find(entries_, id, &Entry::id);
  return found == entries_.end() ? nullptr : &found->kernel;
}

const Kernel* KernelSet::make(const Id& id) {
  Entry entry{.id = id, .kernel = {.key = key_of(id)}};
  if (id.isa == Isa::portable) {
    const bool is_own = id.role == Role::final || id.role == Role::partial;
    entry.kernel.entry = (is_own ? *id.family : elementwise_family()).portable_kernel;
  } else if (mode_ == Mode::generate) {
    CachedKernel cached = find_kernel(entry.kernel.key);
    if (cached.entry == nullptr) throw CodeRefused();
    entry.kernel.entry = cached.entry;
    entry.code = std::move(cached.code);
  }
  return &entries_.emplace_front(std::move(entry)).kernel;
}

template <class Find>
Kernels KernelSet::select(const Shape& shape, const Schedule& schedule, Find&& find) {
  const KernelFamily& family = *schedule.family;
  // For shape.m rows of `width` columns.
  const auto tiling = [&](Role role, const KernelFamily& owner, Isa isa, int64_t most_rows,
                          int64_t width) {
    const int lanes = row_of(isa).lanes;
    const auto band = [&](const TileShape& tile) {
      const auto kernel = [&](int64_t columns) {
        return find(Id{&family, role, isa, static_cast<uint8_t>(tile.rows),
                       static_cast<uint8_t>(ceil_div(columns, lanes)), (columns & (lanes - 1)) != 0,
                       tile.variant});
      };
      const int64_t tail = width & (tile.columns - 1);
      return Tiling::Band{width >= tile.columns ? kernel(tile.columns) : nullptr,
                          tail > 0 ? kernel(tail) : nullptr, tile.columns};
    };
    const TileShape tile = owner.tile(shape, isa, std::min(shape.m, most_rows));
    // The blocks of a family that leaves its sums are not cut to suit the kernel that finishes.
    const bool is_ragged = tile.leftover_rows || role == Role::finish;
    const int64_t rest = is_ragged ? tile.leftover_rows.value_or(1) : shape.m % tile.rows;
    Tiling result{.rows = tile.rows, .reads_b = owner.kind != Kind::elementwise && !is_ragged};
    if (shape.m >= tile.rows || is_ragged) result.full_height = band(tile);
    if (tile.rows > 1 && rest > 0) result.last_rows = band(owner.tile(shape, isa, rest));
    return result;
  };

  const KernelFamily& pass = elementwise_family();
  Kernels kernels;
  if (family.leaves_a_column) {
    kernels.final = tiling(Role::finish, pass, schedule.pass_isa, 1, shape.m);
  } else if (family.leaves_sums) {
    kernels.final = tiling(Role::finish, pass, schedule.pass_isa, shape.m, shape.n);
  } else {
    kernels.final = tiling(Role::final, family, schedule.isa, shape.m, shape.n);
  }
  if (family.leaves_sums ? family.emitter != nullptr : schedule.blocks.k < shape.k) {
    kernels.partial = tiling(Role::partial, family, schedule.isa, shape.m, shape.n);
  }
  if (shape.quantizes_a() && !shape.quantizes_by_span) {
    // A sheet is quantized in whole tiles, and then pixel by pixel.
    const int64_t width = shape.reads_sheet ? shape.patches->channels + kStripColumns : shape.k;
    kernels.quantize = tiling(Role::quantize, pass, schedule.pass_isa, 1, width);
  }
  return kernels;
}

Kernels KernelSet::add(const Shape& shape, const Schedule& schedule) {
  return select(shape, schedule, [&](const Id& id) {
    const Kernel* kernel = find(id);
    return kernel != nullptr ? kernel : make(id);
  });
}

Kernels KernelSet::get(const Shape& shape, const Schedule& schedule) const {
  return select(shape, schedule, [&](const Id& id) {
    const Kernel* kernel = find(id);
    assert(kernel != nullptr);
    return kernel;
  });
}

std::vector<const KernelKey*> KernelSet::keys() const {
  std::vector<const KernelKey*> keys;
  for (const Entry& entry : entries_) keys.insert(keys.begin(), &entry.kernel.key);
  return keys;
}

}  // namespace gemm8::detail
