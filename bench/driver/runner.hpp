// Builds the data of a case, runs it, and judges or times the run.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "bench/driver/versus.hpp"
#include "ref/oracle.hpp"

namespace gemm8::driver {

enum class Status : uint8_t { passed, skipped, mistrusted, failed };
const char* name_of(Status status);
const char* name_of(Fill fill);
const char* name_of(Guard guard);

struct Result {
  Status status = Status::passed;
  std::string reason;  // unless it passed
  gemm8_isa isa = GEMM8_ISA_AUTO;
  const char* family = nullptr;  // if one was demanded
  std::string method;
  int32_t threads = 0;
  std::optional<uint64_t> checksum;  // if it ran
  std::optional<double> seconds;     // if it was timed: the best call
  std::optional<Ratio> ratio;        // if it was compared
};

// What an earlier run found, by the case's line.
struct Expectation {
  uint64_t checksum = 0;
  Status status = Status::passed;
};
using Expectations = std::unordered_map<std::string, Expectation>;

// This host's, or less under ulimit.
double usable_memory();

struct Settings {
  Implementation implementation = library();
  DataOptions data;
  std::vector<gemm8_isa> isas = {GEMM8_ISA_AUTO};
  std::vector<const char*> families = {nullptr};  // each runs on each ISA
  int32_t threads = 0;                            // 0: the library's default
  std::optional<Expectations> expected;           // stands in for the oracle
  std::optional<Timing> timing;                   // calls are timed, with no oracle
  std::optional<Implementation> versus;           // timed in alternation with the implementation
  double at_least = 0;                            // a lower ratio fails
  double memory_limit = usable_memory() * 0.75;
};

class Runner {
 public:
  explicit Runner(Settings settings) : settings_(std::move(settings)) {}

  const Settings& settings() const { return settings_; }

  // One result for each ISA and family, which must all give the same bytes.
  std::vector<Result> run(const Case& c);

 private:
  Result run_on(gemm8_isa isa, const char* family, const Case& c, std::optional<Problem>& problem,
                const Result* first);
  void execute(Problem& problem, Result& result) const;
  void time(Problem& problem, const gemm8_context& context, Run run, Result& result) const;
  void judge(const Problem& problem, const Result* first, Result& result);

  Settings settings_;
  ref::Oracle oracle_;
};

// One case on the first of the ISAs.
Result check_case(const Case& c, Settings settings = {});

// A command that runs the case again in the same way.
std::string command_to_repeat(const std::string& line, const Result& result,
                              const Settings& settings);

std::string hex(uint64_t checksum);

}  // namespace gemm8::driver
