// Recipes for a caller who cuts the blocks (gemm8/ukernel.h): one for each height of block, with
// the kernels for every width. A block's A is laid out over all of K, and B is read as it is
// packed.
#pragma once

#include "src/planner/recipe.hpp"

namespace gemm8::detail {

class BlockRecipes {
 public:
  // Every vector has a multiple of this many lanes, so the kernels for the end of a strip depend
  // only on how many such runs it has, and on whether any columns are left.
  static constexpr int64_t kLanes = 8;

  struct Height {
    // A is quantized along K, so its kernels go by k.
    Kernels kernels_for(int64_t columns, int64_t k) const {
      Kernels result = for_width(columns);
      result.quantize = for_width(k).quantize;
      return result;
    }
    const Kernels& for_width(int64_t width) const {
      return kernels[width % kStripColumns / kLanes * 2 + (width % kLanes != 0 ? 1 : 0)];
    }

    Recipe recipe;  // for the tallest block that comes here. Its own kernels are left empty
    // The same, for a block whose rows of bytes, of a quad or more, are whole in the caller's A.
    Recipe for_plain_rows = recipe;
    std::array<Kernels, 2 * kStripColumns / kLanes> kernels;
  };

  // For blocks of up to m rows, of products with up to n columns and k values.
  BlockRecipes(const Problem& largest, const Machine& machine);

  const Shape& largest() const { return largest_; }
  bool serves(const Problem& problem) const { return kernels_.serves(problem); }
  const Height& find(int64_t rows) const;
  std::span<const Height> heights() const { return heights_; }

  // K is cut at multiples of this, whatever the ISA.
  int64_t depth_step() const { return std::max(kPanelDepthStep, largest_.groups.span()); }
  const TileShape& tile() const { return tile_; }
  // What the library's own loops would take.
  const Blocks& advised_blocks() const { return advised_; }

 private:
  Height make_height(int64_t rows, const Machine& machine);

  Shape largest_;
  KernelSet kernels_;
  TileShape tile_{};
  Blocks advised_{};
  std::vector<Height> heights_;
};

}  // namespace gemm8::detail
