// Turns a descriptor with plain weights into one with the weights as the case wants them.
#pragma once

#include <memory>

#include "bench/driver/api.hpp"
#include "bench/driver/data/problem.hpp"

namespace gemm8::driver {

template <class Desc>
struct Packed {
  Desc desc;
  std::shared_ptr<gemm8_packed> weights;  // null if they stay plain
};
using PackedProduct = Packed<gemm8_matmul_desc>;

PackedProduct pack(const Api& api, const Problem& problem, const Product& product);
Packed<gemm8_convolution_desc> pack_filter(const Api& api, const Problem& problem);

}  // namespace gemm8::driver
