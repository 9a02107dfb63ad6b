// Reads the YAML files of AOCL-DLP's tests and benchmarks. Each combination of values is a record.
#include <algorithm>
#include <array>
#include <map>

#include "bench/driver/case/dlp_post_ops.hpp"
#include "bench/driver/case/reader.hpp"
#include "bench/driver/case/record_fields.hpp"
#include "bench/driver/case/skip_reasons.hpp"

namespace gemm8::driver {
namespace {

using dlp::Values;

struct Setting {
  const char* name;
  const char* absent;  // null if it is needed
};
// The last varies the fastest. A leading dimension of -1 is the least.
constexpr std::array kSettings{
    Setting{"a_type", nullptr}, Setting{"b_type", nullptr},     Setting{"c_type", nullptr},
    Setting{"acc_type", "s32"}, Setting{"storage_format", "r"}, Setting{"transa", "n"},
    Setting{"transb", "n"},     Setting{"m", nullptr},          Setting{"n", nullptr},
    Setting{"k", nullptr},      Setting{"alpha", "1"},          Setting{"beta", "0"},
    Setting{"lda", "-1"},       Setting{"ldb", "-1"},           Setting{"ldc", "-1"},
    Setting{"mtaga", "none"},   Setting{"mtagb", "none"},       Setting{"group_size", "0"}};
constexpr std::array kOtherKeys{"name",       "product_type", "post_operations", "pre_operations",
                                "tolerances", "fill_value",   "fill_pattern",    "gemm_hints"};

using Choice = std::map<std::string_view, std::string>;

// A cross product pairs sizes with leading dimensions that are too small for them.
void set_leading_dimensions(const Choice& choice, RecordFields& record) {
  const auto leading = [&](const char* name, int64_t rows, int64_t columns, bool is_transposed) {
    const int64_t given = parse_integer(name, choice.at(name), -1, kMaxStride);
    if (given >= (record.column_major != is_transposed ? rows : columns))
      return std::optional(given);
    if (given >= 0) record.skip(skip_reason::kShortLeadingDimension);
    return std::optional<int64_t>();
  };
  record.lda = leading("lda", record.m, record.k, record.trans_a);
  record.ldb = leading("ldb", record.k, record.n, record.trans_b);
  record.ldc = leading("ldc", record.m, record.n, false);
}

RecordFields record_of(const Choice& choice, const std::string& chain, bool is_batch) {
  const auto size = [&](const char* name) {
    return parse_integer(name, choice.at(name), 0, GEMM8_MAX_DIMENSION);
  };
  constexpr std::array kTags{"reorder", "none", "pack"};
  RecordFields record{.column_major = parse_is_column_major(choice.at("storage_format")),
                      .trans_a = parse_yes_or_no("transA", choice.at("transa")),
                      .trans_b = parse_yes_or_no("transB", choice.at("transb")),
                      .packed = parse_word("mtagB", choice.at("mtagb"), kTags) == 0,
                      .m = size("m"),
                      .n = size("n"),
                      .k = size("k")};
  record.set_types(choice.at("a_type"), choice.at("b_type"), choice.at("c_type"));
  if (choice.at("acc_type") == "s16") record.skip(skip_reason::kShortSums);
  set_leading_dimensions(choice, record);
  if (is_batch)
    record.keys += ",pointers=" + std::to_string(std::max<int64_t>(size("group_size"), 1));
  if (chain.find(",skip=") != std::string::npos) record.skip(skip_reason::kOtherPostOp);
  const bool is_quantized = record.type.starts_with('f') || record.type.starts_with("bf");
  const bool has_group_scales = chain.find(",sym_quant_sf=") != std::string::npos;
  if (is_quantized && has_group_scales) record.skip(skip_reason::kScalesAlongK);
  if (record.keys.find(",skip=") != std::string::npos) return record;

  const std::string alpha = number_text(parse_float("alpha", choice.at("alpha")));
  const std::string beta = number_text(parse_float("beta", choice.at("beta")));
  if (is_quantized || has_group_scales) {  // A has no single scale that alpha could join
    record.keys += (alpha != "1" ? ",linear=" + alpha : "") + (beta != "0" ? ",sum=" + beta : "");
  } else {
    record.keys += ",alpha=" + alpha + ",beta=" + beta;
  }
  record.keys += ",scale=none" + chain;  // no step is implied here
  return record;
}

class Test {
 public:
  explicit Test(const YAML::Node& node) {
    if (!node.IsMap()) throw Mistake("a test must be a mapping, with keys such as m, n and k");
    for (const auto& entry : node) {
      const std::string key = lower(entry.first.Scalar());
      if (find_row(kSettings, key) == nullptr && !find_word(key, kOtherKeys)) {
        Words known = names_in(kSettings);
        known.insert(known.end(), kOtherKeys.begin(), kOtherKeys.end());
        fail_unknown("key", key, known);
      }
      if (!nodes_.emplace(key, entry.second).second) throw Mistake(quote(key) + " is given twice");
    }
    constexpr std::array kProducts{"cartesian", "simple"};
    is_simple_ =
        has("product_type") && parse_word("product_type", given("product_type")[0], kProducts) == 1;
    for (const Setting& setting : kSettings) {
      if (!has(setting.name) && setting.absent == nullptr) {
        throw Mistake(std::string("the test has no ") + setting.name);
      }
      values_.push_back(has(setting.name) ? given(setting.name) : Values{setting.absent});
    }
    chains_ = dlp::chains_of(nodes_["pre_operations"], nodes_["post_operations"]);
  }

  // A simple product walks its lists side by side, until the shortest ends.
  double combinations() const {
    double product = 1;
    double shortest = 0;
    for (size_t i = 0; i < kSettings.size(); ++i) {
      const auto size = static_cast<double>(values_[i].size());
      product *= size;
      const bool is_list = has(kSettings[i].name) && !nodes_.at(kSettings[i].name).IsScalar();
      if (is_list && (shortest == 0 || size < shortest)) shortest = size;
    }
    return is_simple_ ? std::max(shortest, 1.0) : product;
  }

  void add_cases(bool is_batch, Reader& reader, const std::string& file, int64_t line) const {
    reader.check_room(combinations() * static_cast<double>(chains_.size()));
    for (size_t index = 0, count = static_cast<size_t>(combinations()); index < count; ++index) {
      Choice choice;
      for (size_t i = kSettings.size(), rest = index; i-- > 0;
           rest /= is_simple_ ? 1 : values_[i].size()) {
        choice[kSettings[i].name] = values_[i][rest % values_[i].size()];
      }
      for (const std::string& chain : chains_) {
        RecordFields record = record_of(choice, chain, is_batch);
        if (has("name")) record.set_name(nodes_.at("name").Scalar());
        reader.add(record.cases(), file, line);
      }
    }
  }

 private:
  bool has(const std::string& key) const {
    return nodes_.contains(key) && !nodes_.at(key).IsNull();
  }
  Values given(const std::string& key) const { return dlp::values_of(nodes_.at(key), key); }

  std::map<std::string, YAML::Node> nodes_;
  std::vector<Values> values_;  // for each of kSettings
  Values chains_;
  bool is_simple_ = false;
};

}  // namespace

bool is_dlp_yaml(std::string_view text) {
  while (!text.empty()) {
    const std::string start = lower(trim(take_until(text, '\n')).substr(0, 17));
    if (start.starts_with("gemm_tests:") || start.starts_with("batch_gemm_tests:")) return true;
  }
  return false;
}

void read_dlp_yaml(Source& source, Reader& reader) {
  if (source.text().size() > kMaxYamlBytes) {
    throw Mistake("a YAML file may have " + std::to_string(kMaxYamlBytes >> 20) + " MiB at most");
  }
  int64_t line = 1;
  try {
    const YAML::Node root = YAML::Load(std::string(source.text()));
    if (!root.IsMap()) throw Mistake("expected gemm_tests or batch_gemm_tests at the top");
    for (const auto& section : root) {
      const std::string name = lower(section.first.Scalar());
      if (name != "gemm_tests" && name != "batch_gemm_tests") continue;
      line = section.first.Mark().line + 1;
      if (section.second.IsMap()) throw Mistake(name + " must be a list");
      for (const YAML::Node& test : section.second) {
        line = test.Mark().line + 1;
        Test(test).add_cases(name != "gemm_tests", reader, source.name(), line);
      }
    }
  } catch (const YAML::Exception& error) {
    fail_at(source.name(), error.mark.is_null() ? line : error.mark.line + 1,
            "this is not valid YAML: " + printable(error.msg));
  } catch (const Mistake& mistake) {
    fail_at(source.name(), line, mistake.what());
  }
}

}  // namespace gemm8::driver
