// Problems and machines to plan for. They have no data, so they may be of any size.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "src/planner/schedule.hpp"

namespace gemm8::test {

struct Work {
  std::string name;
  std::shared_ptr<const void> storage;  // what the problem points into
  std::shared_ptr<detail::Problem> problem = std::make_shared<detail::Problem>();
  detail::Shape shape;

  detail::Schedule schedule(const detail::Machine& machine) const {
    return make_schedule(shape, machine);
  }
};

// The choices that change how a product is cut up.
struct Storage {
  bool is_packed = true;
  gemm8_type a_type = GEMM8_U8;
  bool by_columns = false;  // A, B and C
};
std::vector<Storage> every_storage();

Work product(int64_t m, int64_t n, int64_t k, const Storage& storage = {}, int64_t count = 1);
Work pass(int64_t m, int64_t n, bool by_columns = false);

// Square, and padded so that the output has the input's size.
struct Layer {
  int64_t images, side, in_channels, out_channels, kernel;
  int64_t groups = 1;
};
Work convolution(const Layer& layer);

// One for each ISA.
std::vector<detail::Machine> machines(int threads, int64_t l1_kib = 32, int64_t l2_kib = 1024);

std::string describe(const Work& work, const detail::Machine& machine);

}  // namespace gemm8::test
