#include "tests/planner/work.hpp"

#include "src/planner/shape_of.hpp"
#include "src/problem/validate.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {
namespace {

std::string join(std::initializer_list<int64_t> sizes) {
  std::string text;
  for (const int64_t size : sizes) text += (text.empty() ? "" : " x ") + std::to_string(size);
  return text;
}

template <class Matrix>
Matrix dense(gemm8_type type, int64_t rows, bool by_columns) {
  return by_columns ? Matrix{nullptr, type, 1, rows} : Matrix{nullptr, type};
}

template <class Desc>
Work described(Work work, const Desc& desc) {
  detail::describe(desc, *work.problem);
  work.shape = shape_of(*work.problem, work.problem->m);
  return work;
}

}  // namespace

std::vector<Storage> every_storage() {
  std::vector<Storage> all;
  for (const gemm8_type a_type : {GEMM8_U8, GEMM8_S8, GEMM8_F32}) {
    for (const bool is_packed : {true, false}) {
      for (const bool by_columns : {false, true}) all.push_back({is_packed, a_type, by_columns});
    }
  }
  return all;
}

Work product(int64_t m, int64_t n, int64_t k, const Storage& storage, int64_t count) {
  const auto packed = std::make_shared<gemm8_packed>(
      gemm8_packed{.k = k, .n = n, .count = 1, .type = detail::Type::s8});
  gemm8_matmul_desc desc{.m = m,
                         .n = n,
                         .k = k,
                         .a = dense<gemm8_matrix>(storage.a_type, m, storage.by_columns),
                         .b = dense<gemm8_matrix>(GEMM8_S8, k, storage.by_columns),
                         .packed_b = storage.is_packed ? packed.get() : nullptr,
                         .c = dense<gemm8_output>(GEMM8_F32, m, storage.by_columns),
                         .batch_rank = 1,
                         .batch_dims = &count};
  if (storage.a_type == GEMM8_F32) desc.a_quantization = {GEMM8_RANGE_SYMMETRIC, GEMM8_PER_ROW};
  Work work{.name = std::to_string(count) + " of " + join({m, n, k}) + " from " +
                    name_of(storage.a_type) + (storage.is_packed ? ", packed" : ", plain") +
                    (storage.by_columns ? ", by columns" : ""),
            .storage = packed};
  return described(std::move(work), desc);
}

Work pass(int64_t m, int64_t n, bool by_columns) {
  Work work{.name = "a pass over " + join({m, n}) + (by_columns ? ", by columns" : "")};
  return described(std::move(work), gemm8_elementwise_desc{
                                        .m = m,
                                        .n = n,
                                        .input = dense<gemm8_matrix>(GEMM8_F32, m, by_columns),
                                        .output = dense<gemm8_output>(GEMM8_BF16, m, by_columns)});
}

Work convolution(const Layer& layer) {
  const auto [images, side, in_channels, out_channels, kernel, groups] = layer;
  const gemm8_convolution_desc desc{.batch = images,
                                    .height = side,
                                    .width = side,
                                    .in_channels = in_channels,
                                    .out_channels = out_channels,
                                    .groups = groups,
                                    .kernel_height = kernel,
                                    .kernel_width = kernel,
                                    .pad_top = kernel / 2,
                                    .pad_left = kernel / 2,
                                    .pad_bottom = kernel / 2,
                                    .pad_right = kernel / 2,
                                    .input = {.type = GEMM8_U8},
                                    .filter_type = GEMM8_S8,
                                    .output = {.type = GEMM8_U8}};
  return described({"a convolution of " + join({images, side, side, in_channels}) + " with " +
                    join({out_channels, kernel, kernel, in_channels / groups})},
                   desc);
}

std::vector<detail::Machine> machines(int threads, int64_t l1_kib, int64_t l2_kib) {
  std::vector<detail::Machine> all;
  for (gemm8_isa isa = GEMM8_ISA_PORTABLE; gemm8_isa_name(isa) != nullptr; ++isa) {
    all.push_back({static_cast<detail::Isa>(isa), l1_kib << 10, l2_kib << 10, threads});
  }
  return all;
}

std::string describe(const Work& work, const detail::Machine& machine) {
  return work.name + " on " + name_of(machine.isa) + " with " + std::to_string(machine.threads) +
         " threads and " + std::to_string(machine.l2_bytes >> 10) + " KiB of L2";
}

}  // namespace gemm8::test
