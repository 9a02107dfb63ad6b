// Opens files, tells their formats apart and keeps a run within its limits.
#include "bench/driver/case/reader.hpp"

#include <algorithm>
#include <utility>

#include "bench/driver/case/skip_reasons.hpp"

namespace gemm8::driver {

std::optional<std::string> Reader::identify_file(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::exists(path, error)) return std::nullopt;
  const std::filesystem::path real = std::filesystem::canonical(path, error);
  return error ? path : real.string();  // a pipe has no real path
}

void Reader::read(std::string_view name, std::string_view bytes) {
  Source source(name, bytes);
  try {
    if (is_verbose_log(source.text())) {
      read_verbose_log(source, *this);
    } else if (is_dlp_yaml(source.text())) {
      read_dlp_yaml(source, *this);
    } else if (is_table(source)) {
      read_table(source, *this);
    } else if (is_benchdnn_batch(source.text())) {
      read_benchdnn_batch(source, *this);
    } else if (is_marian_trace(source.text())) {
      read_marian_trace(source, *this);
    } else {
      read_records(source, *this);
    }
  } catch (const Mistake& mistake) {
    fail_at(name, source.line_number(), mistake.what());
  }
}

void Reader::read_file(const std::string& path) {
  const std::string identity = identify(path).value_or(path);
  if (std::count(open_files_.begin(), open_files_.end(), identity) > 0) {
    throw Mistake("an include cycle: " + quote(path) + " is being read already");
  }
  if (open_files_.size() > kMaxIncludeDepth) {
    throw Mistake("includes nest deeper than the limit of " + std::to_string(kMaxIncludeDepth));
  }
  if (++files_read_ > kMaxFiles) {
    throw Mistake("more files and includes than the limit of " + std::to_string(kMaxFiles));
  }
  const std::string bytes = load(path);
  bytes_read_ += bytes.size();
  if (bytes_read_ > kMaxRunBytes) {
    throw Mistake("the files add up to more than the limit of " +
                  std::to_string(kMaxRunBytes >> 20) + " MiB");
  }
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  if (std::count(folders_.begin(), folders_.end(), folder) == 0) folders_.push_back(folder);
  const std::filesystem::path outer_folder = std::exchange(current_folder_, folder);
  open_files_.push_back(identity);
  const auto leave = [&] {
    open_files_.pop_back();
    current_folder_ = outer_folder;
  };
  try {
    read(path == "-" ? "<stdin>" : path, bytes);
  } catch (const UnknownFormat&) {
    leave();  // a directory's next file follows
    throw;
  }
  leave();
}

void Reader::include(std::string_view path) {
  std::vector<std::filesystem::path> folders{"", current_folder_};
  folders.insert(folders.end(), folders_.begin(), folders_.end());
  // A file that was put in upper case has taken its includes along.
  for (const std::string& name : {std::string(path), lower(path)}) {
    for (const std::filesystem::path& folder : folders) {
      if (const std::string joined = folder / name; identify(joined)) return read_file(joined);
    }
  }
  throw Mistake("cannot find the batch file " + quote(path) +
                ", as given or beside the files read so far");
}

void Reader::check_room(double count) const {
  if (cases_made_ + count > static_cast<double>(max_cases)) {
    throw Mistake("this makes " + number_text(cases_made_ + count) + " cases; the limit is " +
                  std::to_string(max_cases));
  }
}

void Reader::make_room(double count) {
  check_room(count);
  cases_made_ += count;
}

void Reader::read_token(std::string_view token, std::string_view file, int64_t line) {
  constexpr std::string_view kBatch = "--batch=";
  if (lower(token.substr(0, kBatch.size())) == kBatch) {
    if (token.size() == kBatch.size()) throw Mistake("--batch needs a file");
    return include(token.substr(kBatch.size()));
  }
  if (token.starts_with('-')) {
    const std::string warning = options.set(token, open_files_.empty() ? own_options : Words{});
    if (!warning.empty()) warn(warning);
    return;
  }

  waiting_.push_back({benchdnn::parse_problem(token), options, std::string(file), line});
  has_read_problems = true;
  make_room(options.count());
  constexpr size_t kMostWaiting = 50'000;
  if (waiting_.size() == kMostWaiting) expand_problems();
}

void Reader::expand_problems() {
  for (const Waiting& waiting : std::exchange(waiting_, {})) {
    try {
      waiting.options.expand(waiting.problem, [&](const benchdnn::Settings& settings) {
        Case c = benchdnn::make_case(settings, waiting.problem);
        if (problems_expanded_++ < waiting.options.start()) c.skip = skip_reason::kBeforeStart;
        cases.add(c, waiting.file, waiting.line);
      });
    } catch (const Mistake& mistake) {
      fail_at(waiting.file, waiting.line, mistake.what());
    }
  }
}

void Reader::add(const Case& c, std::string_view file, int64_t line) {
  make_room(1);
  expand_problems();
  cases.add(c, file, line);
}

void Reader::add(const std::vector<Case>& some, std::string_view file, int64_t line) {
  for (const Case& c : some) add(c, file, line);
}

void Reader::warn(const std::string& text) {
  constexpr size_t kMostWarnings = 100;
  std::vector<std::string>& warnings = cases.warnings;
  if (warnings.size() < kMostWarnings && std::ranges::count(warnings, text) == 0) {
    warnings.push_back(text);
  }
}

std::vector<Words> Reader::default_types() {
  has_used_types = true;
  std::vector<Words> types;
  for (const auto& [a, b, c] : options.types()) types.push_back({a.name, b.name, c.name});
  return types;
}

}  // namespace gemm8::driver
