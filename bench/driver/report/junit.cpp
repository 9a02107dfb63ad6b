#include "bench/driver/report/junit.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "bench/driver/case/read.hpp"
#include "bench/driver/print.hpp"

namespace gemm8::driver {
namespace {

// XML has no way to hold most control characters, or bytes that are not UTF-8.
std::string escaped(std::string_view text) {
  std::string result;
  for (const unsigned char byte : text) {
    if (byte < ' ' || byte > '~') {
      result += printed("\\x%02X", byte);
    } else if (std::strchr("<>&\"", byte) != nullptr) {
      result += printed("&#%d;", byte);
    } else {
      result += static_cast<char>(byte);
    }
  }
  return result;
}

// Where to write first, so that a report is never half there. A link or a device is written
// through, since a rename would replace it.
std::string draft_of(const std::string& path) {
  std::error_code ignored;
  const auto status = std::filesystem::symlink_status(path, ignored);
  if (exists(status) && !is_regular_file(status)) return path;
  return printed("%s.%d.tmp", path.c_str(), getpid());
}

[[noreturn]] void cannot_write(const std::string& path) {
  throw InputError(path + ": cannot be written: " + std::strerror(errno));
}

}  // namespace

JunitFile::JunitFile(std::string path) : path_(std::move(path)) {
  const std::string draft = draft_of(path_);
  if (!std::ofstream(draft, std::ios::app)) cannot_write(path_);
  if (draft != path_) unlink(draft.c_str());
}

void JunitFile::add(const Record& record, double seconds) {
  const Result& result = record.result;
  const std::string reason = escaped(result.reason);
  ++tests_;
  seconds_ += seconds;
  cases_ += printed(R"(    <testcase classname="%s.%s" name="%s" time="%.6f">)", record.isa(),
                    name_of(record.spec.kind), escaped(record.line).c_str(), seconds);
  if (result.status == Status::failed) {
    ++failures_;
    const std::string& line = record.shrunk_line.empty() ? record.line : record.shrunk_line;
    cases_ += "<failure message=\"" + reason + "\">" + escaped(record.origin) + ": " +
              escaped(command_to_repeat(line, result, record.settings)) + "</failure>";
  } else if (result.status != Status::passed) {
    // JUnit has no word for mistrusted, and it must not count as a pass.
    ++skipped_;
    const char* prefix = result.status == Status::mistrusted ? "mistrusted: " : "";
    cases_ += printed(R"(<skipped message="%s%s"/>)", prefix, reason.c_str());
  }
  cases_ += "</testcase>\n";
}

void JunitFile::save() const {
  const std::string counts =
      printed(R"(name="gemm8" tests="%ld" failures="%ld" errors="0" skipped="%ld" time="%.3f")",
              tests_, failures_, skipped_, seconds_);
  const std::string draft = draft_of(path_);
  std::ofstream file(draft);
  file << "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites " << counts << ">\n  <testsuite "
       << counts << ">\n"
       << cases_ << "  </testsuite>\n</testsuites>\n";
  file.close();
  if (file && (draft == path_ || std::rename(draft.c_str(), path_.c_str()) == 0)) return;
  const int cause = errno;
  if (draft != path_) unlink(draft.c_str());
  errno = cause;
  cannot_write(path_);
}

}  // namespace gemm8::driver
