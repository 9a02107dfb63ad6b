// From a command line's files, options and problems to the cases that they stand for.
#include "bench/driver/case/read.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "bench/driver/case/reader.hpp"
#include "bench/driver/case/record.hpp"

namespace gemm8::driver {
namespace {

constexpr std::string_view kCommandLine = "<command line>";

bool is_option(std::string_view argument) { return argument.size() > 1 && argument[0] == '-'; }

// Options for the problems that follow, as in benchdnn. Those that nothing follows were surely
// meant for what came before them.
std::vector<std::string> in_reading_order(const std::vector<std::string>& arguments) {
  std::vector<std::string> tokens;
  for (const std::string& argument : arguments) {
    if (!tokens.empty() && benchdnn::Options::needs_value(tokens.back()) && !is_option(argument)) {
      tokens.back() += '=' + argument;
    } else {
      tokens.push_back(argument);
    }
  }
  const auto last_input =
      std::find_if(tokens.rbegin(), tokens.rend(), [](const std::string& token) {
        return !is_option(token) || lower(token).starts_with("--batch=");
      });
  std::rotate(tokens.begin(), last_input.base(), tokens.end());
  return tokens;
}

// A file starts from the command line's options, and leaves them as they were.
void read_apart(Reader& reader, std::string_view name, const std::function<void()>& read) {
  const benchdnn::Options options = reader.options;
  reader.expand_problems();
  const size_t before = reader.cases.size();
  read();
  reader.expand_problems();
  reader.options = options;
  if (reader.cases.size() == before) throw UnknownFormat(name, 1, "there is no case in it");
}

// In the order of their names, with those in the folders below. Hidden ones are left out.
std::vector<std::string> files_in(const std::string& directory) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  try {
    for (fs::recursive_directory_iterator entry(directory), end; entry != end; ++entry) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (entry->is_regular_file()) {
        files.push_back(entry->path());
      }
      if (files.size() > kMaxFiles) {
        throw Mistake("more files than the limit of " + std::to_string(kMaxFiles));
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw Mistake("cannot read " + quote(directory) + ": " + error.code().message());
  }
  std::ranges::sort(files);
  return files;
}

void read_directory(Reader& reader, const std::string& directory) {
  for (const std::string& file : files_in(directory)) {
    try {
      read_apart(reader, file, [&] { reader.read_file(file); });
    } catch (const UnknownFormat& error) {
      if (!std::string_view(error.what()).starts_with(printable(file) + ':')) throw;  // an include
      reader.warn(std::string("passed over ") + error.what());
    }
  }
}

void read_argument(Reader& reader, const std::string& argument, int64_t position) {
  const bool is_token =
      is_option(argument) || (benchdnn::may_be_problem(argument) && !reader.identify(argument));
  try {
    if (is_token) return reader.read_token(argument, kCommandLine, position);
    std::error_code ignored;
    const bool is_directory = std::filesystem::is_directory(argument, ignored);
    read_apart(reader, argument == "-" ? "<stdin>" : argument, [&] {
      is_directory ? read_directory(reader, argument) : reader.read_file(argument);
    });
  } catch (const std::bad_alloc&) {
    fail_at(kCommandLine, position, "there is not enough memory to read " + quote(argument));
  } catch (const Mistake& mistake) {
    fail_at(kCommandLine, position, mistake.what());
  }
}

}  // namespace

Case CaseList::operator[](size_t index) const { return from_line(line(index)); }

std::string CaseList::origin(size_t index) const {
  const Entry& entry = entries_[index];
  return printable(files_[entry.file]) + ':' + std::to_string(entry.line_number);
}

void CaseList::add(const Case& c, std::string_view file, int64_t line_number) {
  std::string text = to_line(c);
  bytes_ += text.size();
  if (text.size() > kMaxLineBytes || bytes_ > kMaxRunBytes) {
    throw Mistake("the cases take more text than the limit of " + std::to_string(kMaxLineBytes) +
                  " bytes each and " + std::to_string(kMaxRunBytes >> 20) + " MiB in all");
  }
  text.shrink_to_fit();
  if (files_.empty() || files_.back() != file) files_.emplace_back(file);
  entries_.push_back({std::move(text), files_.size() - 1, line_number});
}

void CaseList::merge() {
  std::unordered_map<std::string, size_t> places;
  std::vector<Entry> merged;
  std::vector<int64_t> calls;
  for (const Entry& entry : entries_) {
    Case c = from_line(entry.line);
    const int64_t own_calls = std::exchange(c.calls, 1);
    const auto [place, is_new] = places.try_emplace(to_line(c), merged.size());
    if (is_new) merged.push_back(entry);
    calls.resize(merged.size());
    calls[place->second] = std::min(calls[place->second] + own_calls, kMaxCalls);
  }
  for (size_t i = 0; i < merged.size(); ++i) {
    Case c = from_line(merged[i].line);
    c.calls = calls[i];
    merged[i].line = to_line(c);
  }
  entries_ = std::move(merged);
}

CaseList read_cases(const Request& request) {
  Reader reader;
  reader.as = request.as;
  reader.own_options.assign(request.own_options.begin(), request.own_options.end());
  const std::vector<std::string> tokens = in_reading_order(request.arguments);
  int64_t position = 0;
  for (const std::string& token : tokens) read_argument(reader, token, ++position);
  for (const std::string& text : request.case_texts) {
    read_apart(reader, "--case", [&] { reader.read("--case", text); });
  }
  reader.expand_problems();
  if (reader.cases.size() == 0) {
    fail_at(kCommandLine, 1, "there is no case; name a file or a problem, or use --case");
  }
  for (const std::string& token : tokens) {
    if (reader.has_read_problems || !is_option(token) || token.starts_with("--batch=")) continue;
    if (reader.has_used_types && lower(token).starts_with("--dt=")) continue;
    reader.warn(quote(token) + " has no effect: it is for benchdnn's problems");
  }
  return std::move(reader.cases);
}

CaseList read_text(std::string_view bytes, std::string_view name, ReadAs as) {
  Reader reader;
  reader.as = as;
  read_apart(reader, name, [&] { reader.read(name, bytes); });
  return std::move(reader.cases);
}

Case from_line(std::string_view line) {
  try {
    std::vector<Case> cases = parse_record(record_text(line), ReadAs::both);
    if (cases.size() == 1) return std::move(cases.front());
    throw Mistake("the line stands for " + std::to_string(cases.size()) + " cases, not one");
  } catch (const Mistake& mistake) {
    fail_at(quote(line), 1, mistake.what());
  }
}

}  // namespace gemm8::driver
