// Records as a JUnit XML file.
#pragma once

#include <memory>

#include "bench/driver/report/output_file.hpp"
#include "bench/driver/report/record.hpp"

namespace pugi {
class xml_document;
}

namespace gemm8::driver {

class JunitFile {
 public:
  explicit JunitFile(std::string path);
  ~JunitFile();

  void add(const Record& record, double seconds);
  void save();

 private:
  OutputFile file_;
  std::unique_ptr<pugi::xml_document> document_;
  int64_t tests_ = 0;
  int64_t failures_ = 0;
  int64_t skipped_ = 0;
  double seconds_ = 0;
};

}  // namespace gemm8::driver
