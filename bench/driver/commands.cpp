// The commands that go through a list of cases: check, perf and list.
#include "bench/driver/commands.hpp"

#include <chrono>
#include <filesystem>

#include "bench/driver/case/skip_reasons.hpp"
#include "bench/driver/generate/generate.hpp"
#include "bench/driver/generate/shrink.hpp"
#include "bench/driver/report/csv.hpp"
#include "bench/driver/report/json.hpp"
#include "bench/driver/report/junit.hpp"
#include "bench/driver/report/plot.hpp"
#include "bench/driver/report/progress.hpp"
#include "bench/driver/report/text.hpp"

namespace gemm8::driver {
namespace {

// Shrinking takes hundreds of runs, and later failures mostly repeat the first ones.
constexpr int64_t kMostShrunk = 5;

void require_expectations(const CaseList& cases, const Selection& selection,
                          const Expectations& expected) {
  for (size_t i = selection.shard; i < cases.size(); i += selection.shards) {
    if (expected.contains(cases.line(i)) || !cases[i].skip.empty()) continue;
    throw InputError(cases.origin(i) + ": --expect has no checksum of a passing run of " +
                     cases.line(i));
  }
}

void require_apart_from_inputs(const std::string& report, const CaseList& cases) {
  std::error_code ignored;
  for (const std::string& file : cases.files()) {
    if (!std::filesystem::equivalent(report, file, ignored)) continue;
    throw InputError(report + ": will not be overwritten, since this run reads cases from it");
  }
}

std::string to_output(const Record& record, const Reports& reports) {
  if (reports.json) return to_json(record) + "\n";
  return reports.csv ? to_csv(record) : to_text(record, reports.verbose);
}

void warn_that_nothing_ran(std::string reason) {
  if (reason == skip_reason::kFloatGemm)
    reason += "; benchdnn's default type is f32, so try --dt=u8:s8:f32";
  std::fflush(stdout);
  std::fprintf(stderr, "gemm8: no case ran%s%s\n", reason.empty() ? "" : ": ", reason.c_str());
}

}  // namespace

CaseList select_cases(const Selection& selection, uint64_t seed) {
  const Request& request = selection.request;
  const bool generates = selection.random > 0 || selection.pairs;
  const bool reads = !generates || !request.arguments.empty() || !request.case_texts.empty();
  CaseList cases = reads ? read_cases(request) : CaseList();
  for (const std::string& warning : cases.warnings) {
    std::fprintf(stderr, "gemm8: %s\n", warning.c_str());
  }
  for (int64_t i = 0; i < selection.random; ++i) {
    const auto draw = selection.random_is_bare ? random_bare_product : random_case;
    cases.add(draw(seed, i), "--random", i + 1);
  }
  if (selection.pairs) {
    int64_t number = 0;
    for (const Case& c : all_pairs(seed)) cases.add(c, "--pairs", ++number);
  }
  if (selection.merges) cases.merge();
  return cases;
}

int run_cases(const Selection& selection, const Settings& settings, const Reports& reports) {
  const CaseList cases = select_cases(selection, settings.data.seed);
  if (settings.expected) require_expectations(cases, selection, *settings.expected);
  require_apart_from_inputs(reports.junit_path, cases);
  require_apart_from_inputs(reports.plot_path, cases);
  std::optional<JunitFile> junit;
  if (!reports.junit_path.empty()) junit.emplace(reports.junit_path);
  std::optional<PlotFile> plot;
  if (!reports.plot_path.empty()) plot.emplace(reports.plot_path);

  if (reports.csv) std::fputs(csv_header().c_str(), stdout);
  Runner runner(settings);
  Tally tally;
  Progress progress((cases.size() + selection.shards - 1 - selection.shard) / selection.shards);
  for (size_t i = selection.shard; i < cases.size(); i += selection.shards) {
    progress.show(i / selection.shards, tally.count(Status::failed));
    const Case c = cases[i];
    const std::string origin = cases.origin(i);
    const auto start = std::chrono::steady_clock::now();
    const std::vector<Result> results = runner.run(c);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    for (const Result& result : results) {
      Record record{c, cases.line(i), origin, result, settings};
      if (result.status == Status::failed && reports.shrink &&
          tally.count(Status::failed) < kMostShrunk) {
        record.shrunk_line = to_line(shrink(c, runner));
      }
      tally.add(record);
      if (plot) plot->add(record);
      if (junit) junit->add(record, elapsed.count() / static_cast<double>(results.size()));
      const std::string text = to_output(record, reports);
      if (text.empty()) continue;
      progress.clear();
      std::fputs(text.c_str(), stdout);
      std::fflush(stdout);
    }
  }
  progress.clear();
  if (!reports.json && !reports.csv) std::fputs(tally.summary().c_str(), stdout);
  if (junit) junit->save();
  if (plot) plot->save();
  if (tally.count(Status::failed) > 0) return kExitFailed;
  if (tally.count(Status::passed) + tally.count(Status::mistrusted) > 0) return 0;
  warn_that_nothing_ran(tally.main_skip_reason());
  return reports.requires_run ? kExitFailed : 0;
}

int list_cases(const Selection& selection, uint64_t seed, bool json) {
  const CaseList cases = select_cases(selection, seed);
  for (size_t i = selection.shard; i < cases.size(); i += selection.shards) {
    std::puts((json ? to_json(cases[i]) : cases.line(i)).c_str());
  }
  return 0;
}

}  // namespace gemm8::driver
