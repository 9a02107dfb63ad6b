// Draws weights as a GGUF file holds them: a row of blocks for each column of B.
#pragma once

#include <cmath>
#include <cstring>
#include <span>
#include <vector>

#include "bench/common/fill.hpp"
#include "bench/common/halves.hpp"
#include "bench/common/random.hpp"
#include "ref/grouped.hpp"

namespace gemm8::bench {

// Codes and integer scales take any value. The float scales have either sign.
class GgufDraw {
 public:
  // `spread` is about the root mean square of the weights.
  GgufDraw(const ref::GgufBlock& block, Fill fill, double spread) : block_(block), fill_(fill) {
    constexpr int64_t kSample = 2048;
    std::vector<std::byte> sample(row_bytes(kSample));
    draw_bytes(sample, Key(0), 0);
    const auto* bytes = reinterpret_cast<const uint8_t*>(sample.data());
    double products = 0, offsets = 0;
    for (const ref::GroupedWeight& w : ref::decode_gguf(block, kSample, 1, bytes).values) {
      products += 1.0 * w.s * w.q * w.s * w.q;
      offsets += w.t * w.t;
    }
    const double share = spread * std::sqrt(block.e >= 0 ? kSample / 2.0 : kSample);
    // Within what an f16 holds, with a few bits to spare.
    d_ = std::clamp(share / std::sqrt(products), 0x1p-22, 0x1p14);
    e_ = std::clamp(share / std::sqrt(offsets), 0x1p-22, 0x1p14);
  }

  size_t row_bytes(int64_t k) const { return k / block_.weights * block_.bytes; }

  void draw_row(std::span<std::byte> row, Key key) const {
    draw_bytes(row, key, (key / "line").bits());
    const Key scales = key / "scales";
    for (size_t at = 0; at < row.size(); at += block_.bytes) {
      const auto store = [&](int place, double size) {
        const uint32_t bits = scales.bits(at + place);
        const double scale = size * (0.5 + bits * 0x1p-32);
        if (block_.type == "MXFP4") {
          row[at] = static_cast<std::byte>(128 + std::ilogb(scale * 1.5));
          return;
        }
        const uint16_t half = encode_f16(static_cast<float>(bits % 2 == 0 ? scale : -scale));
        std::memcpy(&row[at + place], &half, sizeof half);
      };
      store(block_.d, d_);
      if (block_.e >= 0) store(block_.e, e_);
    }
  }

 private:
  void draw_bytes(std::span<std::byte> row, Key key, uint32_t line) const {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = static_cast<std::byte>(position(fill_, key.bits(i), line) >> 24);
    }
    // The ends and the middle of a signed byte are elsewhere.
    const auto [first, end] = block_.type == "Q8_0"   ? std::pair{2, 34}
                              : block_.type == "Q6_K" ? std::pair{192, 208}
                                                      : std::pair{0, 0};
    for (size_t at = 0; at < row.size(); at += block_.bytes) {
      for (int i = first; i < end; ++i) row[at + i] ^= std::byte{0x80};
    }
  }

  const ref::GgufBlock& block_;
  Fill fill_;
  double d_ = 0, e_ = 0;
};

}  // namespace gemm8::bench
