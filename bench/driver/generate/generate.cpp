#include "bench/driver/generate/generate.hpp"

#include <algorithm>
#include <numeric>

#include "bench/driver/case/record_fields.hpp"
#include "bench/driver/generate/options.hpp"

namespace gemm8::driver {
namespace {

std::vector<size_t> shuffled(size_t count, Key key) {
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (size_t i = 1; i < count; ++i) std::swap(order[i], order[key.below(i + 1, i)]);
  return order;
}

// A case that changes one choice at a time, and stays valid.
struct Draft {
  Choices choices;
  Key key;
  std::optional<Case> value = case_from(choices, key);

  bool choose(size_t option, size_t choice) {
    if (choices[option] == choice) return true;
    Draft changed{choices, key, std::nullopt};
    changed.choices[option] = choice;
    changed.value = case_from(changed.choices, key);
    if (!changed.value) return false;
    *this = std::move(changed);
    return true;
  }
};

struct Pick {
  size_t option;
  size_t choice;
};

class Coverage {
 public:
  Coverage() {
    for (size_t option = 0; option < options().size(); ++option) {
      firsts_.push_back(picks_.size());
      for (size_t i = 0; i < options()[option].size(); ++i) picks_.push_back({option, i});
    }
    is_covered_.resize(picks_.size() * picks_.size());
  }

  const std::vector<Pick>& picks() const { return picks_; }
  bool has(Pick one, Pick other) const {
    return one.option == other.option || is_covered_[index(one, other)];
  }

  // How many pairs `pick` would add to those of `choices`.
  int gain(Pick pick, const Choices& choices) const {
    int count = 0;
    for (size_t i = 0; i < choices.size(); ++i) count += has(pick, {i, choices[i]}) ? 0 : 1;
    return count;
  }

  void add(const Choices& choices) {
    for (size_t i = 0; i < choices.size(); ++i) {
      for (size_t j = 0; j < choices.size(); ++j) {
        is_covered_[index({i, choices[i]}, {j, choices[j]})] = true;
      }
    }
  }

 private:
  size_t index(Pick one, Pick other) const {
    return (firsts_[one.option] + one.choice) * picks_.size() + firsts_[other.option] +
           other.choice;
  }

  std::vector<Pick> picks_;
  std::vector<size_t> firsts_;
  std::vector<bool> is_covered_;
};

std::optional<Draft> draft_with(Pick one, Pick other, Key key) {
  for (Choices choices : starting_points()) {
    choices[one.option] = one.choice;
    choices[other.option] = other.choice;
    if (Draft draft{choices, key}; draft.value) return draft;
  }
  return std::nullopt;
}

void choose_best(size_t option, const Coverage& coverage, Draft& draft) {
  std::vector<size_t> order = shuffled(options()[option].size(), draft.key / option);
  std::vector<int> gains(order.size());
  for (size_t i = 0; i < order.size(); ++i) gains[i] = coverage.gain({option, i}, draft.choices);
  std::ranges::stable_sort(order, [&](size_t a, size_t b) { return gains[a] > gains[b]; });
  for (const size_t choice : order) {
    if (gains[choice] <= gains[draft.choices[option]] || draft.choose(option, choice)) return;
  }
}

}  // namespace

Case random_case(uint64_t seed, int64_t index) {
  const Key key = Key(seed) / "random" / index;
  // Half start from the plainest point, which is the product that most calls ask for.
  const int64_t points = std::ssize(starting_points());
  Draft draft{starting_points()[std::max<int64_t>(key.below(2 * points) - points, 0)], key};
  // From nearly plain cases to ones with every option. The first options are the sizes and types.
  const int64_t richness = 1 + (key / "richness").below(8);
  for (size_t option = 0; option < options().size(); ++option) {
    const Key own = key / "option" / option;
    if (!options()[option].front().empty() || own.below(8, 1) < richness) {
      draft.choose(option, own.below(std::ssize(options()[option])));
    }
  }
  return *draft.value;
}

Case random_bare_product(uint64_t seed, int64_t index) {
  const Case model = random_case(seed, index);
  const bench::Key key = bench::Key(seed) / "bare" / index;
  const auto with_gap = [&](int64_t length, int which) {
    return length + (key.bits(which) % 2 == 0 ? 0 : key.bits(which) / 2 % 17);
  };
  const int64_t n = std::max<int64_t>(model.n, 1);
  const int64_t k = std::max<int64_t>(model.kind == Kind::eltwise ? model.m : model.k, 1);
  const RecordFields record{.packed = model.weights != Weights::plain,
                            .m = std::max<int64_t>(model.m, 1),
                            .n = n,
                            .k = k,
                            .lda = with_gap(k, 0),
                            .ldb = with_gap(n, 1),
                            .ldc = with_gap(n, 2),
                            .type = "u8s8s32os32",
                            .keys = model.unaligned ? ",unaligned" : ""};
  return record.cases().front();
}

std::vector<Case> all_pairs(uint64_t seed) {
  std::vector<Case> cases;
  Coverage coverage;
  for (const Pick one : coverage.picks()) {
    for (const Pick other : coverage.picks()) {
      if (one.option > other.option || coverage.has(one, other)) continue;
      std::optional<Draft> draft = draft_with(one, other, Key(seed) / "pairs" / cases.size());
      if (!draft) continue;
      for (const size_t option : shuffled(options().size(), draft->key)) {
        if (option != one.option && option != other.option) choose_best(option, coverage, *draft);
      }
      coverage.add(draft->choices);
      cases.push_back(*draft->value);
    }
  }
  return cases;
}

}  // namespace gemm8::driver
