#include "src/planner/recipe.hpp"

#include "src/os/per_thread.hpp"

namespace gemm8::detail {

std::shared_ptr<RecipeBook> RecipeBook::recent(const Problem& problem) {
  using Shelf = std::array<std::shared_ptr<RecipeBook>, 8>;  // the latest used first
  Shelf& shelf = *per_thread<Shelf>();
  auto* found = std::ranges::find_if(
      shelf, [&](const auto& book) { return book != nullptr && book->kernels_.serves(problem); });
  if (found == shelf.end()) *--found = std::make_shared<RecipeBook>(problem);
  std::rotate(shelf.begin(), found, found + 1);
  return shelf.front();
}

Recipe RecipeBook::find(const Shape& shape, const Machine& machine) {
  for (const Page& page : pages_) {
    const Shape& known = page.recipe.shape;
    if (known.m == shape.m && known.n == shape.n && known == shape && page.machine == machine) {
      return page.recipe;
    }
  }
  Recipe recipe(shape, machine);
  recipe.kernels = kernels_.add(shape, recipe.schedule);
  pages_.reserve(kPages);
  if (pages_.size() < kPages) {
    pages_.push_back({machine, recipe});
  } else {
    pages_[oldest_++ % kPages] = {machine, recipe};
  }
  return recipe;
}

}  // namespace gemm8::detail
