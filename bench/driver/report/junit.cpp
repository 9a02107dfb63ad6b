#include "bench/driver/report/junit.hpp"

#include <pugixml.hpp>
#include <sstream>

#include "bench/driver/case/encoding.hpp"

namespace gemm8::driver {
namespace {

// XML has no way to hold most control characters, or bytes that are not UTF-8.
void set_text(pugi::xml_node node, const char* attribute, const std::string& text) {
  node.append_attribute(attribute) = printable(text).c_str();
}

void set_seconds(pugi::xml_node node, double seconds) {
  set_text(node, "time", std::to_string(seconds));
}

}  // namespace

JunitFile::JunitFile(std::string path)
    : file_(std::move(path), ".xml", "<testsuites"),
      document_(std::make_unique<pugi::xml_document>()) {
  document_->append_child("testsuites").append_child("testsuite");
}

JunitFile::~JunitFile() = default;

void JunitFile::add(const Record& record, double seconds) {
  const Result& result = record.result;
  ++tests_;
  seconds_ += seconds;
  pugi::xml_node test = document_->first_child().first_child().append_child("testcase");
  const std::string family = result.family != nullptr ? std::string(".") + result.family : "";
  set_text(test, "classname", record.isa() + family + '.' + name_of(record.spec.kind));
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
  std::ostringstream text;
  document_->save(text, "  ");
  file_.save(text.str());
}

}  // namespace gemm8::driver
