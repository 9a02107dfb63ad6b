// A file as clean lines, however it was saved.
#pragma once

#include "bench/driver/case/read.hpp"
#include "bench/driver/case/text.hpp"

namespace gemm8::driver {

// Throws InputError for "FILE:LINE: cause".
[[noreturn]] void fail_at(std::string_view file, int64_t line, std::string_view cause);

// For a file that is in none of the formats. In a directory such a file is passed over.
class UnknownFormat : public InputError {
 public:
  UnknownFormat(std::string_view file, int64_t line, std::string_view cause);
};

// All bytes of a file, or of standard input for "-". Throws a Mistake.
std::string load_file(const std::string& path);

class Source {
 public:
  // Takes what decode() does, with any line ends. Every kind of blank becomes a space.
  Source(std::string_view name, std::string_view bytes);

  const std::string& name() const { return name_; }
  std::string_view text() const { return text_; }
  // A part of text(), with the tabs that the file had there.
  std::string_view with_tabs(std::string_view part) const;
  // Of the line that next_line() gave last.
  int64_t line_number() const { return line_number_; }
  bool next_line(std::string_view& line);

 private:
  std::string name_;
  std::string text_;
  std::string tabbed_;  // empty if there is no tab
  size_t position_ = 0;
  int64_t line_number_ = 0;
};

}  // namespace gemm8::driver
