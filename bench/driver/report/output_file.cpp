#include "bench/driver/report/output_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "bench/driver/case/read.hpp"
#include "bench/driver/case/text.hpp"

namespace gemm8::driver {
namespace {

// Where to write first, so that a report is never half there. A link or a device is written
// through, since a rename would replace it.
std::string draft_of(const std::string& path) {
  std::error_code ignored;
  const auto status = std::filesystem::symlink_status(path, ignored);
  if (exists(status) && !is_regular_file(status)) return path;
  return path + '.' + std::to_string(getpid()) + ".tmp";
}

[[noreturn]] void cannot_write(const std::string& path) {
  throw InputError(path + ": cannot be written: " + std::strerror(errno));
}

bool holds_something_else(const std::string& path, std::string_view mark) {
  std::error_code ignored;
  // A name such as /dev/stdout may stand for a log that is being written.
  if (!std::filesystem::is_regular_file(path, ignored) || path.starts_with("/dev/")) return false;
  std::string start(1024, '\0');
  std::ifstream file(path);
  start.resize(file.read(start.data(), std::ssize(start)).gcount());
  return !start.empty() && start.find(mark) == std::string::npos;
}

}  // namespace

OutputFile::OutputFile(std::string path, std::string_view extension, std::string_view mark)
    : path_(std::move(path)) {
  if (!lower(path_).ends_with(extension) && holds_something_else(path_, mark)) {
    throw InputError(path_ +
                     ": will not be overwritten, since it is not an earlier report; name a " +
                     std::string(extension) + " file");
  }
  const std::string draft = draft_of(path_);
  if (!std::ofstream(draft, std::ios::app)) cannot_write(path_);
  if (draft != path_) unlink(draft.c_str());
}

void OutputFile::save(std::string_view bytes) const {
  const std::string draft = draft_of(path_);
  std::ofstream file(draft);
  file << bytes;
  file.close();
  if (file && (draft == path_ || std::rename(draft.c_str(), path_.c_str()) == 0)) return;
  const int cause = errno;
  if (draft != path_) unlink(draft.c_str());
  errno = cause;
  cannot_write(path_);
}

}  // namespace gemm8::driver
