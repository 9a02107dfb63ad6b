#include "bench/driver/report/plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <pugixml.hpp>
#include <sstream>

#include "bench/driver/case/encoding.hpp"
#include "bench/driver/case/validate.hpp"
#include "bench/micro/dot_steps.hpp"

namespace gemm8::driver {
namespace {

constexpr double kWidth = 860, kHeight = 540;
constexpr double kLeft = 70, kRight = 830, kTop = 60, kBottom = 480;
constexpr std::array kColours{"#2b6cb0", "#dd8a1f", "#3f8f5a", "#b83a3a", "#7a4fa3"};

// GOPS of the bare multiply instructions; 0 for the portable kernel, which has none of its own.
double compute_limit([[maybe_unused]] gemm8_isa isa, [[maybe_unused]] int threads) {
#ifdef __x86_64__
  if (const bench::DotStep* step = bench::limit_of(isa)) {
    constexpr int kRepeats = 10;  // long enough to hide the start of the threads
    const bench::DotLoop loop = step->generate();
    return best_rate(threads, threads * kRepeats * loop.operations / 1e9, [&](int /*thread*/) {
      for (int i = 0; i < kRepeats; ++i) loop.run();
    });
  }
#endif
  return 0;
}

// Logarithmic, over whole powers of ten.
struct Axis {
  double from, to;  // pixels
  int low = INT32_MAX, high = INT32_MIN;

  void cover(double value) {
    low = std::min(low, static_cast<int>(std::floor(std::log10(value))));
    high = std::max(high, static_cast<int>(std::floor(std::log10(value))) + 1);
  }
  double at(double value) const {
    return from + (to - from) * (std::log10(value) - low) / (high - low);
  }
};

class Canvas {
 public:
  Canvas() {
    svg_.append_attribute("xmlns") = "http://www.w3.org/2000/svg";
    svg_.append_attribute("viewBox") = fmt::format("0 0 {} {}", kWidth, kHeight).c_str();
    svg_.append_attribute("style") = "background:white;font:13px sans-serif";
  }

  pugi::xml_node add(const char* shape, const std::string& style,
                     std::initializer_list<std::pair<const char*, double>> places) {
    pugi::xml_node node = svg_.append_child(shape);
    for (const auto& [name, value] : places)
      node.append_attribute(name) = fmt::format("{:.1f}", value).c_str();
    node.append_attribute("style") = style.c_str();
    return node;
  }
  void line(double x1, double y1, double x2, double y2, const std::string& colour) {
    add("line", "stroke:" + colour, {{"x1", x1}, {"y1", y1}, {"x2", x2}, {"y2", y2}});
  }
  void text(double x, double y, const char* anchor, const std::string& words,
            const char* colour = "black") {
    const std::string style = fmt::format("text-anchor:{};fill:{}", anchor, colour);
    add("text", style, {{"x", x}, {"y", y}}).text() = printable(words).c_str();
  }

  std::string bytes() const {
    std::ostringstream stream;
    document_.save(stream, "  ");
    return stream.str();
  }

 private:
  pugi::xml_document document_;
  pugi::xml_node svg_ = document_.append_child("svg");
};

void draw_grid(Canvas& canvas, const Axis& x, const Axis& y) {
  for (int power = x.low; power <= x.high; ++power) {
    const double value = std::pow(10, power);
    canvas.line(x.at(value), kTop, x.at(value), kBottom, "#ddd");
    canvas.text(x.at(value), kBottom + 18, "middle", fmt::format("{:g}", value));
  }
  for (int power = y.low; power <= y.high; ++power) {
    const double value = std::pow(10, power);
    canvas.line(kLeft, y.at(value), kRight, y.at(value), "#ddd");
    canvas.text(kLeft - 8, y.at(value) + 4, "end", fmt::format("{:g}", value));
  }
  canvas.text((kLeft + kRight) / 2, kBottom + 44, "middle", "operations per byte of the operands");
  canvas.text(kLeft - 8, kTop - 16, "end", "GOPS");
}

}  // namespace

void PlotFile::add(const Record& record) {
  if (record.gops() <= 0) return;
  const Implementation& implementation = record.settings.implementation;
  const std::string name = implementation.api != nullptr ? record.isa() : implementation.name;
  const std::string label = fmt::format("{:.1f} GOPS: {}", record.gops(),
                                        record.spec.name.empty() ? record.line : record.spec.name);
  Case used = record.spec;
  used.shortlist_from = 0;  // only the chosen columns are read
  Series& series = series_.try_emplace(name, Series{record.result.isa}).first->second;
  series.points.push_back({record.operations() / operand_bytes(used), record.gops(), label});
  threads_ = record.result.threads;
}

void PlotFile::save() const {
  const double memory = memory_read_rate(threads_) / 1e9;
  Axis x{kLeft, kRight};
  Axis y{kBottom, kTop};
  x.cover(1);
  y.cover(memory);
  std::vector<double> limits;
  for (const auto& [name, series] : series_) {
    if (limits.emplace_back(compute_limit(series.isa, threads_)) > 0) y.cover(limits.back());
    for (const Point& point : series.points) {
      x.cover(point.intensity);
      y.cover(point.gops);
    }
  }

  Canvas canvas;
  canvas.text(kWidth / 2, 26, "middle",
              fmt::format("{}, {} thread{}; {}", cpu_name(), threads_, threads_ == 1 ? "" : "s",
                          build_name()));
  draw_grid(canvas, x, y);
  const double start = std::max(std::pow(10, x.low), std::pow(10, y.low) / memory);
  const double end = std::min(std::pow(10, x.high), std::pow(10, y.high) / memory);
  canvas.line(x.at(start), y.at(start * memory), x.at(end), y.at(end * memory), "#555");
  double legend = kBottom - 10;
  canvas.text(kRight - 8, legend, "end", fmt::format("memory reads {:.1f} GB/s", memory), "#555");
  for (size_t i = 0; const auto& [name, series] : series_) {
    const char* colour = kColours[i % kColours.size()];
    const double limit = limits[i++];
    if (limit > 0) canvas.line(kLeft, y.at(limit), kRight, y.at(limit), colour);
    const std::string of_limit =
        fmt::format("{} multiplies at {:.0f} GOPS", gemm8_isa_name(series.isa), limit);
    const std::string whose = name == gemm8_isa_name(series.isa) ? "" : name + "; ";
    canvas.text(kRight - 8, legend -= 18, "end", limit > 0 ? whose + of_limit : name, colour);
    for (const Point& point : series.points) {
      pugi::xml_node dot =
          canvas.add("circle", fmt::format("fill:{};opacity:0.7", colour),
                     {{"cx", x.at(point.intensity)}, {"cy", y.at(point.gops)}, {"r", 4}});
      dot.append_child("title").text() = printable(point.label).c_str();
    }
  }
  file_.save(canvas.bytes());
}

}  // namespace gemm8::driver
