// The command line of the program gemm8.
#include <CLI/CLI.hpp>
#include <charconv>
#include <filesystem>

#include "bench/driver/case/text.hpp"
#include "bench/driver/commands.hpp"
#include "bench/driver/loaded.hpp"
#include "bench/driver/report/json.hpp"

namespace gemm8::driver {
namespace {

constexpr int64_t kMostRandomCases = 1'000'000;

struct Options {
  Selection selection;
  Reports reports;
  std::string as = "both";
  std::string isa;
  std::string fill = "full";
  std::string guard;
  std::string shard = "0/1";
  std::string seed = "0";
  std::string implementation = "gemm8";
  std::string family;
  std::string versus;
  std::string expect;
  std::string cold_cache = "none";
  double at_least = 0;
  int32_t threads = 0;
  double seconds = 0.1;
  double gibibytes = 0;
};

std::vector<std::string> isa_words() {
  std::vector<std::string> words;
  for (gemm8_isa isa = GEMM8_ISA_PORTABLE; gemm8_isa_name(isa) != nullptr; ++isa)
    words.emplace_back(gemm8_isa_name(isa));
  words.emplace_back("all");
  return words;
}

// For a name, that family; for "all", each.
std::vector<const char*> families_named(std::string_view name) {
  std::vector<const char*> families;
  for (int32_t i = 0; gemm8_family_name(i) != nullptr; ++i) {
    if (name == "all" || name == gemm8_family_name(i)) families.push_back(gemm8_family_name(i));
  }
  return families;
}

// The options that every command with cases takes, so that one list of them serves all.
void add_options(CLI::App& command, Options& o) {
  command.allow_extras();
  command.footer(
      "Other arguments are files (\"-\" is standard input), or benchdnn's options and problems:\n"
      "  gemm8 " +
      command.get_name() + " --dt=u8:s8:f32 --attr-post-ops=relu 64x256:256x128");
  command.add_option("--case", o.selection.request.case_texts, "A case, as a line of a file")
      ->allow_extra_args(false);
  command.add_option("--as", o.as, "How to read AMD's 8-field lines (both)")
      ->transform(CLI::IsMember({"gemm", "eltwise", "both"}, CLI::ignore_case));
  command.add_option("--random", o.selection.random, "Add this many random cases")
      ->check(CLI::Range(int64_t{1}, kMostRandomCases));
  command.add_flag("--pairs", o.selection.pairs, "Add cases with every pair of options");
  command.add_flag("--merge", o.selection.merges, "Run equal cases once, weighted by their count");
  command.add_option("--shard", o.shard, "Only the cases whose index modulo N is I")
      ->type_name("I/N");
  command.add_option("--seed", o.seed, "For the data and for generated cases (0)")->type_name("N");
  command.add_option("--isa", o.isa, "Demand an ISA, or each that this CPU can run")
      ->transform(CLI::IsMember(isa_words(), CLI::ignore_case));
  command.add_option("--threads", o.threads, "The most threads of a call")
      ->check(CLI::Range(1, GEMM8_MAX_THREADS));
  command.add_option("--fill", o.fill, "The distribution of the data (full)")
      ->transform(CLI::IsMember({"full", "extreme", "bell"}, CLI::ignore_case));
  command.add_option("--memory", o.gibibytes, "Skip cases that need more GiB (3/4 of this host's)")
      ->check(CLI::Range(0.001, 1e6));
}

void add_run_options(CLI::App& command, Options& o) {
  command.add_option("--impl", o.implementation,
                     "A shared library or a peer to run instead of gemm8");
  std::vector<std::string> families{"all"};
  for (const char* family : families_named("all")) families.emplace_back(family);
  command.add_option("--family", o.family, "Demand a kernel family, or each in turn")
      ->transform(CLI::IsMember(families, CLI::ignore_case));
  command.add_option("--guard", o.guard, "The side of each buffer with a guard page")
      ->transform(CLI::IsMember({"after", "before"}, CLI::ignore_case));
  command.add_option("--expect", o.expect, "Compare with the checksums of an earlier --json run")
      ->type_name("FILE");
  command.add_option("--junit", o.reports.junit_path, "Write JUnit XML too")->type_name("FILE");
  command.add_flag("--csv", o.reports.csv, "Print a row for each case, and nothing else")
      ->excludes("--json");
  command.add_flag("--require-run", o.reports.requires_run, "Fail if every case is skipped");
  command.add_flag("-v,--verbose", o.reports.verbose, "Print passed and skipped cases too");
}

void add_perf_options(CLI::App& perf, Options& o) {
  perf.add_option("--time", o.seconds, "Seconds to spend on each case (0.1)")
      ->check(CLI::Range(0.0, 3600.0));
  // benchdnn's "+tlb" asks for what happens anyway.
  perf.add_option("--cold-cache", o.cold_cache, "What each call finds out of the caches (none)")
      ->transform(CLI::IsMember({"none", "wei", "all"}, CLI::ignore_case))
      ->transform([](const std::string& text) { return text.substr(0, lower(text).find("+tlb")); });
  perf.add_option("--plot", o.reports.plot_path, "Draw the speeds under this machine's limits")
      ->type_name("FILE.svg");
  perf.add_option("--versus", o.versus, "Alternate with this, as for --impl, and give the ratio");
  perf.add_option("--at-least", o.at_least, "Fail a case whose ratio is lower")
      ->check(CLI::Range(0.001, 1000.0))
      ->needs("--versus");
}

std::optional<uint64_t> whole_number(std::string_view text) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

Selection selection_from(const Options& o, const CLI::App& command) {
  Selection selection = o.selection;
  selection.request.arguments = command.remaining();
  for (const CLI::Option* option : command.get_options()) {
    selection.request.own_options.push_back(option->get_name());
  }
  if (o.as != "both") selection.request.as = o.as == "gemm" ? ReadAs::gemm : ReadAs::eltwise;
  const size_t slash = std::min(o.shard.find('/'), o.shard.size());
  const auto index = whole_number(o.shard.substr(0, slash));
  const auto count = whole_number(o.shard.substr(std::min(slash + 1, o.shard.size())));
  if (!index || !count || *index >= *count || *count > INT32_MAX) {
    throw InputError("--shard must be I/N, with I from 0 to N - 1");
  }
  selection.shard = *index;
  selection.shards = *count;
  return selection;
}

Implementation implementation_named(const char* option, const std::string& name) {
  if (name.find('/') != std::string::npos) return load_implementation(name);
  if (name.find(".so") != std::string::npos) {
    std::error_code ignored;
    return load_implementation(std::filesystem::exists(name, ignored) ? "./" + name : name);
  }
  std::vector<Implementation> known = {library()};
#ifdef GEMM8_HAS_PEERS
  for (const Implementation& peer : peer_implementations()) known.push_back(peer);
#endif
  std::string names;
  for (const Implementation& implementation : known) {
    if (implementation.name == name) return implementation;
    names += (names.empty() ? "" : ", ") + implementation.name;
  }
  throw InputError(option + ('=' + name) +
                   ": name a shared library, such as ./libmine.so, or one of: " + names);
}

// Code for any ISA can be shown, but `all` runs only those that the host has.
std::vector<gemm8_isa> isas_named(const std::string& name, bool runs) {
  std::vector<gemm8_isa> isas;
  for (gemm8_isa isa = GEMM8_ISA_PORTABLE; gemm8_isa_name(isa) != nullptr; ++isa) {
    if (name == gemm8_isa_name(isa)) return {isa};
    if (name == "all" && (!runs || gemm8_isa_obstacle(isa) == nullptr)) isas.push_back(isa);
  }
  return isas.empty() ? std::vector<gemm8_isa>{GEMM8_ISA_AUTO} : isas;
}

Settings settings_from(const Options& o, const std::string& command) {
  Settings settings{.implementation = implementation_named("--impl", o.implementation),
                    .threads = o.threads};
  const auto seed = whole_number(o.seed);
  if (!seed) throw InputError("--seed must be a whole number from 0 to 2^64 - 1");
  settings.data.seed = *seed;
  if (o.fill != "full") settings.data.fill = o.fill == "bell" ? Fill::bell : Fill::extreme;
  // Buffers that start at a guard page are aligned, as those of a tuned caller are.
  if (o.guard.empty() ? command == "perf" : o.guard == "before")
    settings.data.guard = Guard::before;
  if (settings.implementation.api != nullptr) {
    settings.isas = isas_named(o.isa, command != "dump");
    if (!o.family.empty()) settings.families = families_named(o.family);
  } else if (!o.isa.empty() || !o.family.empty()) {
    std::fputs("gemm8: --isa and --family have no effect on a peer, which picks its own\n", stderr);
  }
  const ColdCache cold = o.cold_cache == "wei" ? ColdCache::weights : ColdCache::all;
  if (command == "perf")
    settings.timing = {o.seconds, o.cold_cache == "none" ? ColdCache::none : cold};
  if (!o.versus.empty()) settings.versus = implementation_named("--versus", o.versus);
  settings.at_least = o.at_least;
  if (o.gibibytes > 0) settings.memory_limit = o.gibibytes * 0x1p30;
  if (!o.expect.empty()) settings.expected = read_expectations(o.expect, settings.data);
  return settings;
}

// A mistyped GEMM8_MAX_ISA would otherwise test the wrong kernels without a word.
void warn_of_environment() {
  gemm8_host_info host{.size = sizeof host};
  if (gemm8_get_host_info(&host) == GEMM8_OK) std::fputs(host.environment_errors, stderr);
}

// Last first, as CLI11 wants them. It would take benchdnn's -v6 for the two options -v and -6.
std::vector<std::string> arguments_for_parser(int argc, char** argv) {
  std::vector<std::string> arguments;
  for (int i = argc - 1; i > 0; --i) {
    std::string& argument = arguments.emplace_back(argv[i]);
    if (argument.starts_with("-v") && whole_number(argument.substr(2))) {
      argument.replace(0, 2, "--verbose=");
    }
  }
  return arguments;
}

int run_program(int argc, char** argv) {
  CLI::App app("Checks and times gemm8, the exact int8 matrix product.", "gemm8");
  app.set_version_flag("--version", gemm8_version());
  app.require_subcommand(1);
  Options o;
  CLI::App* check = app.add_subcommand("check", "Compare each case with the oracle");
  CLI::App* perf = app.add_subcommand("perf", "Time each case");
  CLI::App* list = app.add_subcommand("list", "Print the cases that the arguments expand to");
  CLI::App* dump = app.add_subcommand("dump", "Disassemble the kernels of each case");
  CLI::App* info = app.add_subcommand("info", "Show the CPU, the chosen ISA and the reasons");
  for (CLI::App* command : {check, perf, list, dump}) add_options(*command, o);
  for (CLI::App* command : {check, perf, list}) {
    command->add_flag("--json", o.reports.json, "Print an object for each case, and nothing else");
  }
  for (CLI::App* command : {check, perf}) add_run_options(*command, o);
  add_perf_options(*perf, o);
  check->add_flag("--shrink", o.reports.shrink, "Reduce failing cases, as with generated ones")
      ->excludes("--expect");
  try {
    app.parse(arguments_for_parser(argc, argv));
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0 && app.get_subcommands().empty()) {
      throw InputError("gemm8: the first argument must be check, perf, list, dump, info or --help");
    }
    return app.exit(error) == 0 ? 0 : kExitBadInput;
  }

  if (info->parsed()) return show_info();
  // A check of several threads must run on several, even where one would be faster. So must
  // both sides of a comparison, or each would choose by its own luck.
  if (check->parsed() || !o.versus.empty()) setenv("GEMM8_DYNAMIC", "0", 0);
  const CLI::App& command = *app.get_subcommands().front();
  Selection selection = selection_from(o, command);
  const Settings settings = settings_from(o, command.get_name());
  selection.random_is_bare = settings.implementation.is_bare_kernel;
  if (list->parsed()) return list_cases(selection, settings.data.seed, o.reports.json);
  warn_of_environment();
  if (dump->parsed()) return dump_kernels(selection, settings);
  const bool is_foreign = settings.implementation.api == nullptr &&
                          settings.implementation.name.find('/') != std::string::npos;
  o.reports.shrink |= (selection.random > 0 || selection.pairs || is_foreign) && check->parsed() &&
                      o.expect.empty();
  o.reports.requires_run |= o.at_least > 0;  // a gate that compared nothing must not pass
  return run_cases(selection, settings, o.reports);
}

}  // namespace
}  // namespace gemm8::driver

int main(int argc, char** argv) {
  using gemm8::driver::kExitBadInput;
  try {
    const int status = gemm8::driver::run_program(argc, argv);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    std::fputs("gemm8: cannot write to standard output\n", stderr);
    return kExitBadInput;
  } catch (const gemm8::driver::InputError& error) {
    std::fprintf(stderr, "%s\n", gemm8::driver::printable(error.what()).c_str());
    return kExitBadInput;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gemm8: %s\n", error.what());
    return gemm8::driver::kExitFailed;
  }
}
