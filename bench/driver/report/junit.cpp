#include "bench/driver/report/junit.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <pugixml.hpp>

#include "bench/driver/case/encoding.hpp"
#include "bench/driver/case/read.hpp"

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

// XML has no way to hold most control characters, or bytes that are not UTF-8.
void set_text(pugi::xml_node node, const char* attribute, const std::string& text) {
  node.append_attribute(attribute) = printable(text).c_str();
}

void set_seconds(pugi::xml_node node, double seconds) {
  set_text(node, "time", std::to_string(seconds));
}

}  // namespace

JunitFile::JunitFile(std::string path)
    : path_(std::move(path)), document_(std::make_unique<pugi::xml_document>()) {
  document_->append_child("testsuites").append_child("testsuite");
  const std::string draft = draft_of(path_);
  if (!std::ofstream(draft, std::ios::app)) cannot_write(path_);
  if (draft != path_) unlink(draft.c_str());
}

JunitFile::~JunitFile() = default;

void JunitFile::add(const Record& record, double seconds) {
  const Result& result = record.result;
  ++tests_;
  seconds_ += seconds;
  pugi::xml_node test = document_->first_child().first_child().append_child("testcase");
  set_text(test, "classname", std::string(record.isa()) + '.' + name_of(record.spec.kind));
  set_text(test, "name", record.line);
  set_seconds(test, seconds);
  if (result.status == Status::failed) {
    ++failures_;
    const std::string& line = record.shrunk_line.empty() ? record.line : record.shrunk_line;
    const pugi::xml_node failure = test.append_child("failure");
    set_text(failure, "message", result.reason);
    failure.text() =
        printable(record.origin + ": " + command_to_repeat(line, result, record.settings)).c_str();
  } else if (result.status != Status::passed) {
    // JUnit has no word for mistrusted, and it must not count as a pass.
    ++skipped_;
    const char* prefix = result.status == Status::mistrusted ? "mistrusted: " : "";
    set_text(test.append_child("skipped"), "message", prefix + result.reason);
  }
}

void JunitFile::save() {
  for (pugi::xml_node node : {document_->first_child(), document_->first_child().first_child()}) {
    node.append_attribute("name") = "gemm8";
    node.append_attribute("tests") = tests_;
    node.append_attribute("failures") = failures_;
    node.append_attribute("errors") = 0;
    node.append_attribute("skipped") = skipped_;
    set_seconds(node, seconds_);
  }
  const std::string draft = draft_of(path_);
  std::ofstream file(draft);
  document_->save(file, "  ");
  file.close();
  if (file && (draft == path_ || std::rename(draft.c_str(), path_.c_str()) == 0)) return;
  const int cause = errno;
  if (draft != path_) unlink(draft.c_str());
  errno = cause;
  cannot_write(path_);
}

}  // namespace gemm8::driver
