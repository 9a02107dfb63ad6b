#include "src/planner/kernel_set.hpp"

#include <cstring>

#include "src/kernels/portable/kernel.hpp"
#include "src/kernels/tiles.hpp"
#include "src/os/per_thread.hpp"
#include "src/planner/scratch.hpp"

namespace gemm8::detail {
namespace {

void run_band(const Tiling::Band& band, KernelArgs& args, int64_t first, int64_t last) {
  const int64_t split = last & -int64_t{band.columns};
  const auto call = [&](const Kernel* kernel, int64_t begin, int64_t end) {
    if (begin == end) return;
    args.key = &kernel->key;
    args.column_begin = begin;
    args.column_end = end;
    kernel->code.entry(&args);
  };
  call(band.whole, first, split);
  call(band.tail, split, last);
}

constexpr OperandKey integers(Slot slot, Form form) { return {slot, Type::s32, form}; }

}  // namespace

void Tiling::run(KernelArgs& args, int64_t block_rows, int64_t block_columns) const {
  const int64_t split = rows == 1 ? block_rows : round_down(block_rows, rows);
  // With few rows the time goes into fetching B, so the last rows follow while a strip is at hand.
  const bool goes_by_strips = reads_b && split > 0 && split < block_rows && split <= 8 * rows;
  const int64_t step = goes_by_strips ? kStripColumns : block_columns;
  for (int64_t first = 0; first < block_columns; first += step) {
    const auto cover = [&](const Band& band, int64_t begin, int64_t end) {
      if (begin == end) return;
      args.row_begin = begin;
      args.row_end = end;
      run_band(band, args, first, std::min(first + step, block_columns));
    };
    cover(full_height, 0, split);
    cover(last_rows, split, block_rows);
  }
}

KernelSet::KernelSet(const Problem& problem, Isa isa, Mode mode)
    : traits_(traits_of(problem, isa)), program_(problem.program), mode_(mode) {}

KernelSet::Traits KernelSet::traits_of(const Problem& problem, Isa isa) {
  return {.isa = isa,
          .kind = problem.kind,
          .a_source = problem.operands[kA].type,
          .a_type = problem.a_quantization.type,
          .b_type = problem.operands[kB].type,
          .has_a_zero_point = problem.has_a_zero_point(),
          .is_narrow = problem.a_quantization.narrow,
          .b_zero_point_type = problem.operands[kBZeroPoint].type,
          .b_zero_point_form = problem.operands[kBZeroPoint].form};
}

bool KernelSet::serves(const Problem& problem, Isa isa) const {
  const size_t used = offsetof(Program, step_array) + program_.steps().size_bytes();
  return traits_ == traits_of(problem, isa) && std::memcmp(&program_, &problem.program, used) == 0;
}

Program KernelSet::make_program(Role role, Method method) const {
  if (role == Role::partial) return {.output = integers(kPartialSums, Form::matrix)};
  if (role == Role::quantize) {
    Program program{.output = {kQuantized, traits_.a_type, Form::matrix}, .starts_as_float = true};
    program.append({Op::divide, {OperandKey{kDivisor, Type::f32, Form::row}}});
    program.append({Op::nan_to_zero});
    if (traits_.is_narrow) {
      program.append({Op::clip,
                      {OperandKey{kLeast, Type::f32, Form::scalar},
                       OperandKey{kMost, Type::f32, Form::scalar}}});
    }
    if (traits_.has_a_zero_point) {
      program.append({Op::round});
      program.append({Op::add, {OperandKey{kShift, Type::s32, Form::row}}});
    }
    return program;
  }
  if (method == Method::pass) return program_;

  // sum (a - za)(b - zb) = sum ab - za * (sum b) - (sum (a - za)) * zb
  // A side that is widened to 16 bits has its zero point taken off then.
  Program program{.output = program_.output};
  if (has_slabs(method) || shifts_b(method, traits_.b_type)) {
    program.append({Op::add_integer, {integers(kRowTerms, Form::row)}});
  }
  const bool is_shifted = kernel_a_type(method, traits_.a_type, traits_.b_type) != traits_.a_type;
  if ((traits_.has_a_zero_point || is_shifted) && method != Method::unpacked) {
    program.append({Op::subtract_product,
                    {integers(kRowZeroPoints, Form::row), integers(kColumnSums, Form::column)}});
  }
  if (traits_.b_zero_point_form != Form::none && method != Method::depthwise) {
    const OperandKey zero_point{kBZeroPoint, traits_.b_zero_point_type, traits_.b_zero_point_form};
    program.append({Op::subtract_product, {integers(kRowSums, Form::row), zero_point}});
  }
  for (const Step& step : program_.steps()) program.append(step);
  return program;
}

const Kernel* KernelSet::find(Role role, Isa isa, Method method, int rows, int columns) {
  const int lanes = row_of(isa).lanes;
  const auto vectors =
      static_cast<uint8_t>(lanes == 16 ? ceil_div(columns, 16) : ceil_div(columns, 8));
  const bool masked = (columns & (lanes - 1)) != 0;
  if (method == Method::amx) rows = static_cast<int>(round_up(rows, kAmxTileRows));
  const uint32_t id = static_cast<uint32_t>(role) << 28 | static_cast<uint32_t>(method) << 24 |
                      rows << 16 | vectors << 8 | static_cast<uint32_t>(masked);
  for (const Kernel& kernel : kernels_) {
    if (kernel.id == id) return &kernel;
  }

  Kernel kernel{.id = id,
                .key = {.isa = isa,
                        .method = method,
                        .a_type = traits_.a_source,
                        .rows = static_cast<uint8_t>(rows),
                        .vectors = vectors,
                        .masked = masked,
                        .program = make_program(role, method)}};
  if (method == Method::unpacked) {
    kernel.key.method = Method::pass;
    kernel.key.a_type = Type::s32;
  } else if (method != Method::pass) {
    kernel.key.a_type = kernel_a_type(method, traits_.a_type, traits_.b_type);
    kernel.key.b_type = traits_.b_type;
  }
  if (isa == Isa::portable) {
    kernel.code.entry = portable_kernel;
  } else if (mode_ == Mode::generate) {
    kernel.code = find_kernel(kernel.key);
    if (kernel.code.entry == nullptr) throw CodeRefused();
  }
  return &kernels_.emplace_front(std::move(kernel));
}

Tiling KernelSet::tiling(Role role, Isa isa, Method method, int tile_rows, int64_t m, int64_t n) {
  const auto band = [&](int rows) {
    const int columns = tile_shape(isa, method, rows).columns;
    const auto tail = static_cast<int>(n & (columns - 1));
    return Tiling::Band{n >= columns ? find(role, isa, method, rows, columns) : nullptr,
                        tail > 0 ? find(role, isa, method, rows, tail) : nullptr, columns};
  };
  Tiling result{.rows = tile_rows, .reads_b = method != Method::pass};
  if (m >= result.rows) result.full_height = band(result.rows);
  if (result.rows > 1 && m % result.rows != 0)
    result.last_rows = band(static_cast<int>(m % result.rows));
  return result;
}

Kernels KernelSet::select(const Problem& problem, const Schedule& schedule, int64_t m) {
  Kernels kernels{.final = tiling(Role::final, schedule.isa, schedule.method, schedule.tile_rows, m,
                                  problem.n)};
  if (schedule.blocks.k < problem.k && schedule.method != Method::unpacked) {
    kernels.partial =
        tiling(Role::partial, schedule.isa, schedule.method, schedule.tile_rows, m, problem.n);
  }
  if (problem.quantizes_a()) {
    const Isa isa = schedule.method == Method::amx ? row_of(schedule.isa).base : schedule.isa;
    kernels.quantize = tiling(Role::quantize, isa, Method::pass, 1, m, problem.k);
  }
  return kernels;
}

std::shared_ptr<KernelSet> recent_kernel_set(const Problem& problem, Isa isa) {
  using Recent = std::array<std::shared_ptr<KernelSet>, 8>;  // the latest used first
  if (per_thread<Recent>() == nullptr) return std::make_shared<KernelSet>(problem, isa);
  Recent& recent = *per_thread<Recent>();
  auto found = std::ranges::find_if(
      recent, [&](const auto& set) { return set != nullptr && set->serves(problem, isa); });
  if (found == recent.end()) *--found = std::make_shared<KernelSet>(problem, isa);
  std::rotate(recent.begin(), found, found + 1);
  return recent.front();
}

}  // namespace gemm8::detail
