#include "jit/x86/epilogue.hpp"

#include <algorithm>
#include <cassert>

#include "jit/x86/vector_io.hpp"
#include "jit/x86/vector_math.hpp"
#include "src/epilogue/steps.hpp"

namespace gemm8::detail::jit {
namespace {

class Epilogue {
 public:
  Epilogue(Assembler& assembler, const Tile& tile)
      : as_(assembler), io_(assembler), by_rows_(tile), by_columns_(tile) {
    std::ranges::stable_sort(by_columns_, {}, &Accumulator::vector);
  }

  void emit(bool starts_from_column_terms) {
    for (const Step& step : as_.key.program.steps()) {
      if (!subtracts_column_terms(step)) {
        emit_step(step);
      } else if (starts_from_column_terms) {
        Label done;
        as_.cmp(as_.arg(offsetof(KernelArgs, factors.partial.data)), 0);
        as_.je(done, as_.T_NEAR);
        subtract_column_terms(step);
        as_.L(done);
        for (Cursor& cursor : cursors_) cursor.slot = -1;
      } else {
        subtract_column_terms(step);
      }
    }
    emit_stores();
  }

  void load_column_terms() {
    for (const Accumulator& sum : by_rows_) as_.zero(as_.vec(sum.reg));
    for (const Step& step : as_.key.program.steps()) {
      if (subtracts_column_terms(step)) subtract_column_terms(step);
    }
  }

 private:
  using Value = VectorMath::Value;

  // The part of an operand that an accumulator needs; -1 where any will do.
  struct Place {
    int row;
    int vector;
    bool operator==(const Place&) const = default;
  };

  static Place place_of(const OperandKey& operand, const Accumulator& accumulator) {
    return {operand.varies_by_row() ? accumulator.row : -1,
            operand.varies_by_column() ? accumulator.vector : -1};
  }

  int first_free() const { return static_cast<int>(by_rows_.size()); }

  // A register that keeps its place in an operand. Each operand of a step has its own.
  struct Cursor {
    Reg64 reg;
    int slot = -1;
    int row = -1;
  };

  // Where the operand's values for the tile's vector 0 and the given row begin.
  RegExp locate(Cursor& cursor, const OperandKey& operand, int row) {
    const size_t arg = operand_offset(operand.slot);
    if (!operand.varies_by_row()) {
      if (operand.slot != cursor.slot) as_.mov(cursor.reg, as_.arg(arg));
    } else if (operand.slot == cursor.slot && row == cursor.row + 1) {
      as_.add(cursor.reg, as_.arg(arg + offsetof(OperandArg, row_stride)));
    } else if (operand.slot != cursor.slot || row != cursor.row) {
      as_.point_at_row(cursor.reg, arg, row);
    }
    cursor.slot = operand.slot;
    cursor.row = row;
    return operand.varies_by_column() ? cursor.reg + as_.column * size_of(operand.type)
                                      : cursor.reg;
  }

  void load(int reg, Cursor& cursor, const OperandKey& operand, Place place, bool as_float) {
    const RegExp start = locate(cursor, operand, place.row);
    if (operand.varies_by_column()) {
      io_.load(reg, start + place.vector * as_.lanes * size_of(operand.type), operand.type,
               as_.is_masked(place.vector));
    } else {
      io_.broadcast(reg, start, operand.type);
    }
    if (as_float && is_integer(operand.type)) as_.vcvtdq2ps(as_.vec(reg), as_.vec(reg));
  }

  static bool subtracts_column_terms(const Step& step) {
    return step.op == Op::subtract_product && step.operands[0].form == Form::scalar &&
           step.operands[1].form == Form::column;
  }

  // The correction for one zero point of A. Its product is the same in every row.
  void subtract_column_terms(const Step& step) {
    const Vector factor = as_.vec(first_free()), term = as_.vec(first_free() + 1);
    load(factor.getIdx(), cursors_[0], step.operands[0], {-1, -1}, false);
    for (const Accumulator& sum : by_columns_) {
      if (sum.row == 0) {
        load(term.getIdx(), cursors_[1], step.operands[1], {-1, sum.vector}, false);
        as_.vpmulld(term, term, factor);
      }
      as_.vpsubd(as_.vec(sum.reg), as_.vec(sum.reg), term);
    }
  }

  // Accumulators that need the same operand values form a group, which shares the loads and runs
  // in lockstep, as wide as the free registers allow.
  void emit_step(const Step& step) {
    const auto& keys = step.operands;
    int next_free = first_free();
    std::array<Value, 3> operands{};
    for (size_t i = 0; i < keys.size(); ++i) {
      if (keys[i]) operands[i] = VectorMath::shared(next_free++);
    }
    const int needed = temporaries_of(step);
    assert(next_free + needed <= std::min(first_free() + kEpilogueRegisters, as_.register_count));
    const int most =
        std::min(VectorMath::kMaxWidth, (as_.register_count - next_free) / std::max(needed, 1));
    std::array<Value, kMostTemporaries> temporaries{};
    for (int i = 0; i < kMostTemporaries; ++i) {
      for (int at = 0; at < VectorMath::kMaxWidth; ++at) {
        if (i < needed && at < most) temporaries[i][at] = next_free + at * needed + i;
      }
    }
    const auto has = [&](Form form) {
      return std::ranges::find(keys, form, &OperandKey::form) != keys.end();
    };
    std::span<const Accumulator> rest =
        has(Form::column) && !has(Form::matrix) ? by_columns_ : by_rows_;

    const Accumulator* loaded_for = nullptr;
    while (!rest.empty()) {
      const Accumulator& first = rest.front();
      const auto differs = [&](const OperandKey& key, const Accumulator& other) {
        return key && place_of(key, first) != place_of(key, other);
      };
      for (size_t i = 0; i < keys.size(); ++i) {
        if (keys[i] && (loaded_for == nullptr || differs(keys[i], *loaded_for))) {
          load(operands[i][0], cursors_[i], keys[i], place_of(keys[i], first),
               !is_integer(step.op));
        }
      }
      loaded_for = &first;

      Value x{};
      int width = 0;
      for (; width < most && width < std::ssize(rest); ++width) {
        if (std::ranges::any_of(keys, [&](auto& key) { return differs(key, rest[width]); })) break;
        x[width] = rest[width].reg;
      }
      VectorMath math(as_, width);
      apply_step(math, step, x, operands, temporaries);
      rest = rest.subspan(width);
    }
  }

  void emit_stores() {
    const Program& program = as_.key.program;
    const size_t vectors = as_.key.vectors;
    if (!program.ends_as_integer()) io_.convert(by_rows_, program.output.type, first_free());
    for (size_t start = 0; start < by_rows_.size(); start += vectors) {
      const auto row = std::span(by_rows_).subspan(start, vectors);
      io_.store(row, locate(cursors_[0], program.output, row[0].row), program.output.type,
                first_free());
    }
  }

  Assembler& as_;
  VectorIo io_;
  Tile by_rows_;
  Tile by_columns_;
  std::array<Cursor, 3> cursors_{{{Xbyak::util::rdx}, {Xbyak::util::rax}, {Xbyak::util::rcx}}};
};

}  // namespace

void emit_epilogue(Assembler& assembler, const Tile& tile, bool starts_from_column_terms) {
  Epilogue(assembler, tile).emit(starts_from_column_terms);
}

void load_column_terms(Assembler& assembler, const Tile& row) {
  Epilogue(assembler, row).load_column_terms();
}

void prefetch_output(Assembler& as, int offset) {
  const OperandKey& output = as.key.program.output;
  const int size = size_of(output.type);
  as.point_at_row(as.rax, operand_offset(output.slot), offset);
  // By its last byte, since a line that the tile only ends came with the tile to the left.
  for (int at = 0; at < as.key.vectors * as.lanes * size; at += kLineBytes) {
    as.prefetcht0(as.ptr[as.rax + as.column * size + at + kLineBytes - 1]);
  }
}

}  // namespace gemm8::detail::jit
