// From a command line's files, options and problems to the cases that they stand for.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "bench/driver/case/case.hpp"

namespace gemm8::driver {

// A bad file or argument. what() is "FILE:LINE: cause": one line, safe to show on a terminal.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// How to read AMD's 8-field records.
enum class ReadAs : uint8_t { both, gemm, eltwise };

struct Request {
  // In the order typed: files ("-" is standard input), directories, benchdnn's options (--dt and
  // --batch too) and benchdnn's problems. Any other option is an InputError.
  std::vector<std::string> arguments;
  std::vector<std::string> case_texts;  // each is read like a file
  ReadAs as = ReadAs::both;
  std::vector<std::string> own_options;  // the program's, which a mistyped option may be near to
};

// Keeps each case as its line, which is a tenth of the size of a Case. So what runs is also
// exactly what the line says.
class CaseList {
 public:
  size_t size() const { return entries_.size(); }
  Case operator[](size_t index) const;
  const std::string& line(size_t index) const { return entries_[index].line; }
  std::string origin(size_t index) const;  // "FILE:LINE", safe to show on a terminal
  const std::vector<std::string>& files() const { return files_; }

  // What the user should hear of, though it is no error. One line each.
  std::vector<std::string> warnings;

  void add(const Case& c, std::string_view file, int64_t line_number);
  // Keeps the first of the cases that differ in their calls at most, with the calls of all.
  void merge();

 private:
  struct Entry {
    std::string line;
    size_t file;
    int64_t line_number;
  };
  std::vector<Entry> entries_;
  std::vector<std::string> files_;
  size_t bytes_ = 0;
};

// Reads everything, or throws InputError. No case at all is an error too.
CaseList read_cases(const Request& request);

// The same for one file that is in memory already. `name` stands for it in messages.
CaseList read_text(std::string_view bytes, std::string_view name, ReadAs as = ReadAs::both);

// One line of printable ASCII, without quotes, that reads back as an equal Case.
std::string to_line(const Case& c);

// The inverse of to_line(). Throws InputError unless `line` is a record of exactly one case.
Case from_line(std::string_view line);

}  // namespace gemm8::driver
