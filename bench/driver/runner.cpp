#include "bench/driver/runner.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <cmath>

#include "bench/driver/case/read.hpp"
#include "bench/driver/case/text.hpp"
#include "bench/driver/data/signals.hpp"

namespace gemm8::driver {
namespace {

constexpr int64_t kFewestToMistrust = 64;

Result& set(Result& result, Status status, std::string reason) {
  result.status = status;
  result.reason = std::move(reason);
  return result;
}

ref::Verdict consult(ref::Oracle& oracle, const Problem& problem) {
  const auto before = [&](size_t i) {
    return problem.outputs[i].before.empty() ? nullptr : problem.outputs[i].before.data();
  };
  if (problem.spec.kind == Kind::eltwise) return oracle.check(problem.elementwise, before(0));
  if (problem.spec.kind == Kind::conv) return oracle.check(problem.convolution, before(0));
  ref::Verdict total;
  for (size_t i = 0; i < problem.products.size(); ++i) {
    const Product& product = problem.products[i];
    ref::Verdict verdict = problem.spec.b_format
                               ? oracle.check(product.desc, product.grouped, before(i))
                               : oracle.check(product.desc, before(i));
    if (verdict.first_wrong) verdict.first_wrong->batch += static_cast<int64_t>(i);
    total += verdict;
  }
  return total;
}

std::string describe(const ref::Verdict& verdict, const ref::Mismatch& wrong, const Case& c) {
  // Enough digits to tell any two values of s32, or of f32, apart.
  const auto shown = [digits = c.c.type == GEMM8_S32 ? 10 : 9](double value) {
    return std::isnan(value) ? std::string("NaN") : fmt::format("{:.{}g}", value, digits);
  };
  std::string right = shown(wrong.low);
  if (wrong.low < wrong.high) right += " to " + shown(wrong.high);
  if (std::isnan(wrong.low)) right = "the fixed NaN pattern";
  const bool has_members = !c.batch_dims.empty() || c.pointers > 0;
  return fmt::format("C[{}][{}]{} is {}, expected {} ({} of {} elements are wrong)", wrong.row,
                     wrong.column, has_members ? fmt::format(" of matrix {}", wrong.batch) : "",
                     shown(wrong.got), right, verdict.wrong, verdict.elements);
}

// For a shell.
std::string quoted(std::string_view word) {
  if (escape_name(word) == word && word.find('*') == std::string_view::npos)
    return std::string(word);
  std::string text = "'";
  for (const char c : printable(word)) text += c == '\'' ? "'\\''" : std::string(1, c);
  return text + "'";
}

}  // namespace

const char* name_of(Status status) {
  return std::array{"passed", "skipped", "mistrusted", "failed"}[static_cast<size_t>(status)];
}

const char* name_of(Fill fill) {
  return std::array{"full", "extreme", "bell"}[static_cast<size_t>(fill)];
}

const char* name_of(Guard guard) { return guard == Guard::after ? "after" : "before"; }

std::string hex(uint64_t checksum) { return fmt::format("{:016x}", checksum); }

double usable_memory() {
  auto bytes = static_cast<rlim_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0) bytes = std::min(bytes, limit.rlim_cur);
  }
  return static_cast<double>(bytes);
}

std::vector<Result> Runner::run(const Case& c) {
  std::optional<Problem> problem;
  std::vector<Result> results;
  std::optional<Result> first;
  for (const gemm8_isa isa : settings_.isas) {
    for (const char* family : settings_.families) {
      const Result& result =
          results.emplace_back(run_on(isa, family, c, problem, first ? &*first : nullptr));
      if (result.status == Status::failed) {
        problem.reset();  // its guards or inputs may be spoilt
      } else if (!first && result.checksum) {
        first = result;
      }
    }
  }
  return results;
}

Result Runner::run_on(gemm8_isa isa, const char* family, const Case& c,
                      std::optional<Problem>& problem, const Result* first) {
  Result result{.isa = isa != GEMM8_ISA_AUTO ? isa : gemm8_get_isa(),
                .family = family,
                .threads = settings_.threads > 0 ? settings_.threads : gemm8_get_num_threads()};
  if (!c.skip.empty()) return set(result, Status::skipped, c.skip);
  if (const char* obstacle = gemm8_isa_obstacle(result.isa)) {
    return set(result, Status::skipped,
               fmt::format("{}: {}", gemm8_isa_name(result.isa), obstacle));
  }
  if (bytes_needed(c) > settings_.memory_limit) {
    return set(result, Status::skipped,
               fmt::format("needs more than --memory={:.3g} GiB", settings_.memory_limit / 0x1p30));
  }
  try {
    if (problem) {
      problem->reset_outputs();
    } else {
      problem.emplace(c, settings_.data);
    }
    execute(*problem, result);
    if (result.status == Status::passed) judge(*problem, first, result);
  } catch (const Unsupported& unsupported) {
    result.checksum.reset();
    set(result, Status::skipped, unsupported.what());
  } catch (const Declined& declined) {
    if (family == nullptr) return set(result, Status::failed, declined.what());
    set(result, Status::skipped, fmt::format("the family {} cannot run it on that ISA", family));
  } catch (const std::bad_alloc&) {
    set(result, Status::skipped, "the memory for its data could not be had");
  } catch (const std::exception& error) {
    set(result, Status::failed, error.what());
  }
  return result;
}

void Runner::execute(Problem& problem, Result& result) const {
  const gemm8_context context{.size = sizeof context,
                              .isa = result.isa,
                              .num_threads = result.threads,
                              .l1_bytes = problem.spec.l1_bytes,
                              .l2_bytes = problem.spec.l2_bytes,
                              .family = result.family};
  set_crash_note("\ngemm8: crashed in\n    " +
                 command_to_repeat(to_line(problem.spec), result, settings_) + "\n");
  Run run;
  std::string fault = problem.arena.watch([&] {
    run = settings_.implementation.prepare(problem, context);
    run();
  });
  result.checksum = problem.checksum();
  if (const Api* api = settings_.implementation.api) {
    gemm8_call_info info{.size = sizeof info};
    api->check(api->get_last_call(&info));
    result.isa = info.isa;
    result.method = info.method;
  }
  if (fault.empty()) fault = problem.check_padding();
  if (!fault.empty()) {
    set(result, Status::failed, "the call " + fault);
  } else if (settings_.timing) {
    time(problem, context, std::move(run), result);
  }
}

void Runner::time(Problem& problem, const gemm8_context& context, Run run, Result& result) const {
  const Timing timing = settings_.timing.value_or(Timing{});
  if (!settings_.versus) {
    result.seconds = best_time(problem, run, context.num_threads, timing);
    return;
  }
  run = {};  // frees its packed weights
  const auto [ratio, seconds] = compare(problem, context, settings_.implementation,
                                        *settings_.versus, timing, settings_.at_least);
  result.ratio = ratio;
  result.seconds = seconds;
  if (ratio.median >= settings_.at_least) return;
  set(result, Status::failed,
      fmt::format("its speed is {:.3f} ({:.3f} to {:.3f}) of that of {}, below {}", ratio.median,
                  ratio.low, ratio.high, printable(settings_.versus->name), settings_.at_least));
}

void Runner::judge(const Problem& problem, const Result* first, Result& result) {
  const auto differs = [&](uint64_t checksum, const std::string& whose) {
    set(result, Status::failed,
        "the checksum is " + hex(*result.checksum) + ", but " + whose + " " + hex(checksum));
  };
  if (first != nullptr && first->checksum == result.checksum) {
    set(result, first->status, first->reason);
    return;
  }
  if (settings_.expected) {
    const Expectation& expected = settings_.expected->at(to_line(problem.spec));
    if (expected.checksum != result.checksum) return differs(expected.checksum, "--expect has");
    if (expected.status != Status::passed) set(result, expected.status, "as in the earlier run");
  } else if (!settings_.timing) {
    const ref::Verdict verdict = consult(oracle_, problem);
    if (verdict.first_wrong) {
      set(result, Status::failed, describe(verdict, *verdict.first_wrong, problem.spec));
      return;
    }
    if (verdict.elements >= kFewestToMistrust && verdict.pinned * 10 > verdict.elements * 9 &&
        !problem.is_degenerate) {
      set(result, Status::mistrusted,
          fmt::format("{} of {} elements are zero, clipped or saturated", verdict.pinned,
                      verdict.elements));
    }
  }
  if (first != nullptr)
    differs(*first->checksum, fmt::format("{}{}{} gave", gemm8_isa_name(first->isa),
                                          first->method.empty() ? "" : ", ", first->method));
}

Result check_case(const Case& c, Settings settings) {
  settings.isas.resize(1);
  settings.families.resize(1);
  return Runner(std::move(settings)).run(c).front();
}

std::string command_to_repeat(const std::string& line, const Result& result,
                              const Settings& settings) {
  std::string command = result.ratio ? "gemm8 perf" : "gemm8 check";
  if (result.ratio && settings.versus) {
    command +=
        fmt::format(" --versus={} --at-least={}", quoted(settings.versus->name), settings.at_least);
  }
  if (settings.implementation.api != &kLinked)
    command += " --impl=" + quoted(settings.implementation.name);
  if (settings.implementation.api != nullptr) {
    // It takes more than one ISA to see that they differ.
    command +=
        fmt::format(" --isa={}", settings.isas.size() > 1 ? "all" : gemm8_isa_name(result.isa));
  }
  if (result.family != nullptr) {
    command += fmt::format(" --family={}", settings.families.size() > 1 ? "all" : result.family);
  }
  command += fmt::format(" --threads={}", result.threads);
  const DataOptions& data = settings.data;
  if (data.fill != Fill::full) command += fmt::format(" --fill={}", name_of(data.fill));
  if (data.seed != 0) command += fmt::format(" --seed={}", data.seed);
  if (data.guard != Guard::after) command += " --guard=before";
  return command + " --case='" + line + "'";
}

}  // namespace gemm8::driver
