// A case with its data: guarded buffers, and descriptors with plain weights that point into them.
#pragma once

#include <deque>

#include "bench/driver/data/arena.hpp"
#include "bench/driver/data/draw.hpp"

namespace gemm8::driver {

// With the case, all that the data depends on. The guard only moves it.
struct DataOptions {
  Fill fill = Fill::full;
  uint64_t seed = 0;
  Guard guard = Guard::after;
};

struct Product {
  // What is to be computed. Float weights are quantized already, and a shortlist is applied.
  gemm8_matmul_desc desc{};
  int64_t member = 0;  // its place in its pointer group

  // How gemm8 gets to the same weights, if the case packs them.
  gemm8_pack_desc weights{};
  std::vector<int64_t> packed_strides;  // for each batch dimension, in packed matrices
  std::vector<int32_t> shortlist;

  // Grouped weights as the oracle gets them, in place of desc's B, b_scale and b_zero_point: a byte
  // to each integer, and a shortlist applied. desc.b.batch_strides counts their matrices.
  gemm8_pack_desc grouped{};
};

struct Output {
  Tensor tensor;
  std::vector<std::byte> before;  // empty if the call does not read it
};

struct Problem {
  // Throws std::bad_alloc.
  Problem(Case c, const DataOptions& options);

  // Puts every output back as it was before the first run.
  void reset_outputs();
  bool reads_outputs() const;
  // Of the outputs' elements in row-major order, so it does not depend on their strides.
  uint64_t checksum() const;
  // Describes the first write between the elements of an output; "" if there is none.
  std::string check_padding() const;

  const Case spec;
  std::vector<Product> products;         // Kind::gemm: one, or each member of each pointer group
  gemm8_elementwise_desc elementwise{};  // Kind::eltwise
  gemm8_convolution_desc convolution{};  // Kind::conv
  std::vector<Output> outputs;           // one for each descriptor
  bool is_degenerate = false;            // see Recipe

  // What the descriptors point to.
  Arena arena;
  std::deque<Case> groups;
  std::deque<std::vector<gemm8_post_op>> post_ops;
  std::deque<std::vector<int64_t>> strides;
};

// About how much memory a problem and its check take.
double bytes_needed(const Case& c);

// The first value of an integer operand; 0 if it is absent.
int32_t scalar_of(const gemm8_operand& operand);

}  // namespace gemm8::driver
