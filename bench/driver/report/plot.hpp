// Timed records as a roofline chart in SVG: each case's speed over its operations per byte, under
// the limits that this machine's multipliers and memory set.
#pragma once

#include <map>

#include "bench/driver/report/output_file.hpp"
#include "bench/driver/report/record.hpp"

namespace gemm8::driver {

class PlotFile {
 public:
  explicit PlotFile(std::string path) : file_(std::move(path), ".svg", "<svg") {}

  void add(const Record& record);
  // Measures the limits, which takes about a second.
  void save() const;

  struct Point {
    double intensity, gops;
    std::string label;
  };
  struct Series {
    gemm8_isa isa;
    std::vector<Point> points;
  };

 private:
  OutputFile file_;
  std::map<std::string, Series> series_;  // by ISA, or by the name of a peer
  int threads_ = 1;
};

}  // namespace gemm8::driver
