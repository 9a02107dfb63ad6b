// The microkernel entries. They check their arguments and hand them on.
#include "gemm8/ukernel.h"

#include "src/api/call.hpp"
#include "src/execute/growing_b.hpp"
#include "src/execute/worker.hpp"
#include "src/host/workspace.hpp"

using namespace gemm8::detail;

struct alignas(Workspace::kAlignment) gemm8_ukernel_worker {
  std::optional<Worker> begun;  // its scratch follows
};

struct gemm8_ukernel {
  gemm8_ukernel(const Problem& largest, const Machine& machine)
      : isa(machine.isa), recipes(largest, machine), needs(recipes) {}

  size_t workspace_bytes() const {
    return Workspace::size_to_supply(sizeof(gemm8_ukernel_worker) + needs.scratch_bytes);
  }

  const Isa isa;
  const BlockRecipes recipes;
  const WorkerNeeds needs;
};

namespace {

const Worker& check_worker(const gemm8_ukernel_worker* worker) {
  const std::optional<Worker>& begun = check_pointer(worker, "worker").begun;
  if (!begun) fail(GEMM8_INVALID_ARGUMENT, "worker has ended");
  return *begun;
}

void check_packed(const void* memory, const char* name) {
  if (memory == nullptr) fail(GEMM8_INVALID_ARGUMENT, "%s is NULL", name);
  if (reinterpret_cast<uintptr_t>(memory) % kLineBytes != 0) {
    fail(GEMM8_INVALID_ARGUMENT, "%s is not aligned to %d bytes", name, kLineBytes);
  }
}

void check_rows(const gemm8_block& block, const Worker& worker) {
  const Problem& problem = worker.problem();
  check_range(block.row, 0, problem.m, "block->row");
  check_range(block.rows, 0, problem.m - block.row, "block->rows");
  check_range(block.rows, 0, worker.recipes().largest().m, "block->rows, for this kernel,");
  check_range(block.batch, 0, problem.batch.count - 1, "block->batch");
}

WeightRange check_part_of_b(const gemm8_block& block, int64_t k, int64_t n) {
  return {.column = check_range(block.column, 0, n, "block->column"),
          .columns = check_range(block.columns, 0, n - block.column, "block->columns"),
          .first = check_range(block.first_k, 0, k, "block->first_k"),
          .depth = check_range(block.depth, 0, k - block.first_k, "block->depth")};
}

// `step` is a power of two.
void check_multiple(int64_t value, int64_t step, const char* name) {
  if ((value & (step - 1)) != 0) {
    fail(GEMM8_INVALID_ARGUMENT, "%s is %ld; it must be a multiple of %ld", name, value, step);
  }
}

void check_run(const gemm8_block& block, const Worker& worker) {
  const Problem& problem = worker.problem();
  const int64_t step = worker.recipes().depth_step();
  check_rows(block, worker);
  check_part_of_b(block, problem.k, problem.n);
  check_range(block.depth, 1, problem.k, "block->depth");
  check_multiple(block.column, kPanelColumns, "block->column");
  check_multiple(block.first_k, step, "block->first_k");
  if (block.first_k + block.depth < problem.k) {
    check_multiple(block.depth, step, "block->depth, in a range that ends before k,");
  }
}

}  // namespace

gemm8_status gemm8_ukernel_create(const gemm8_matmul_desc* desc, const gemm8_context* context,
                                  gemm8_ukernel** kernel) {
  return with_problem(desc, [&](const gemm8_matmul_desc&, const Problem& largest) {
    check_pointer(kernel, "kernel");
    check_range(largest.m, 1, GEMM8_MAX_DIMENSION, "m");
    check_range(largest.n, 1, GEMM8_MAX_DIMENSION, "n");
    check_range(largest.k, 1, GEMM8_MAX_DIMENSION, "k");
    with_execution(context, [&](const Execution& execution) {
      *kernel = new gemm8_ukernel(largest, execution.machine);
    });
  });
}

void gemm8_ukernel_destroy(gemm8_ukernel* kernel) { delete kernel; }

gemm8_status gemm8_ukernel_get_info(const gemm8_ukernel* kernel, gemm8_ukernel_info* info) {
  return guarded([&] {
    const BlockRecipes& recipes = check_pointer(kernel, "kernel").recipes;
    const Shape& largest = recipes.largest();
    const Blocks& blocks = recipes.advised_blocks();
    write_sized(info, "info",
                {.isa = static_cast<gemm8_isa>(kernel->isa),
                 .step_n = kPanelColumns,
                 .step_k = recipes.depth_step(),
                 .tile_m = recipes.tile().rows,
                 .tile_n = std::max(recipes.tile().columns, kPanelColumns),
                 .block_m = blocks.m,
                 .block_n = blocks.n,
                 .block_k = blocks.k,
                 .packed_a_bytes = static_cast<size_t>(kernel->needs.packed_a_bytes),
                 .packed_b_bytes = static_cast<size_t>(
                     largest.groups.has_scales() ? 0 : GrowingB::bytes(largest)),
                 .workspace_bytes = kernel->workspace_bytes()});
  });
}

gemm8_status gemm8_ukernel_pack_b(const gemm8_ukernel* kernel, const gemm8_block* block,
                                  const gemm8_matrix* b, void* packed_b) {
  return status_of([&] {
    const BlockRecipes& recipes = check_pointer(kernel, "kernel").recipes;
    const Shape& room = recipes.largest();
    if (room.groups.has_scales()) {
      fail(GEMM8_UNSUPPORTED, "this kernel is for grouped weights, which come as a gemm8_packed");
    }
    const WeightRange range = check_part_of_b(check_pointer(block, "block"), room.k, room.n);
    const View piece =
        check_matrix(check_pointer(b, "b"), range.depth, range.columns, {room.b_type}, "b");
    check_data(piece, range.depth, range.columns, "b");
    check_packed(packed_b, "packed_b");
    if (range.columns == 0) return;
    GrowingB(packed_b, room).write(piece, range, recipes.find(1).recipe.schedule.pass_isa);
  });
}

gemm8_status gemm8_ukernel_begin(const gemm8_ukernel* kernel, const gemm8_matmul_desc* desc,
                                 void* workspace, size_t workspace_size,
                                 gemm8_ukernel_worker** worker) {
  return guarded([&] {
    const size_t bytes = check_pointer(kernel, "kernel").workspace_bytes();
    const Sized whole(desc, "desc");
    check_pointer(worker, "worker");
    if (workspace == nullptr) fail(GEMM8_INVALID_ARGUMENT, "workspace is NULL");
    if (workspace_size < bytes) {
      fail(GEMM8_INVALID_ARGUMENT, "workspace_size is %zu; this kernel needs %zu", workspace_size,
           bytes);
    }
    std::align(alignof(gemm8_ukernel_worker), sizeof(gemm8_ukernel_worker), workspace,
               workspace_size);
    auto* placed = new (workspace) gemm8_ukernel_worker;
    placed->begun.emplace(kernel->recipes, kernel->needs, *whole,
                          reinterpret_cast<std::byte*>(placed + 1));
    *worker = placed;
  });
}

void gemm8_ukernel_end(gemm8_ukernel_worker* worker) {
  if (worker != nullptr) worker->begun.reset();
}

gemm8_status gemm8_ukernel_pack_a(gemm8_ukernel_worker* worker, const gemm8_block* block,
                                  void* packed_a) {
  return guarded([&] {
    const Worker& begun = check_worker(worker);
    check_rows(check_pointer(block, "block"), begun);
    check_packed(packed_a, "packed_a");
    if (block->rows > 0) begun.pack_a(*block, static_cast<std::byte*>(packed_a));
  });
}

gemm8_status gemm8_ukernel_run(gemm8_ukernel_worker* worker, const gemm8_block* block,
                               const void* packed_a, const void* packed_b, void* sums) {
  return guarded([&] {
    const Worker& begun = check_worker(worker);
    check_run(check_pointer(block, "block"), begun);
    if (block->rows == 0 || block->columns == 0) return;
    if (packed_a != nullptr) {
      check_packed(packed_a, "packed_a");
    } else if (block->depth < begun.problem().k) {
      fail(GEMM8_INVALID_ARGUMENT, "packed_a is NULL, but the block has only a part of K");
    }
    if (begun.problem().packed == nullptr) {
      check_packed(packed_b, "packed_b");
    } else if (packed_b != nullptr) {
      fail(GEMM8_INVALID_ARGUMENT, "packed_b is set, but the descriptor has a packed_b of its own");
    }
    if (sums == nullptr && (block->depth < begun.problem().k || !begun.has_c())) {
      fail(GEMM8_INVALID_ARGUMENT, "sums is NULL, but %s",
           begun.has_c() ? "the block has only a part of K" : "c.data is NULL too");
    }
    begun.run(*block, static_cast<const std::byte*>(packed_a),
              static_cast<const std::byte*>(packed_b), static_cast<std::byte*>(sums));
  });
}
