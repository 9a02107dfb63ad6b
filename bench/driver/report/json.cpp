#include "bench/driver/report/json.hpp"

#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "bench/driver/case/read.hpp"

namespace gemm8::driver {
namespace {

using Json = nlohmann::ordered_json;

std::string one_line(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

void add_expectation(const std::string& text, const DataOptions& data, Expectations& expected) {
  const Json record = Json::parse(text, nullptr, false);
  if (!record.is_object() || !record.contains("case")) {
    throw InputError("not a line of gemm8's --json output");
  }
  const std::string status = record.value("status", "passed");
  if (status != "passed" && status != "mistrusted") return;
  if (record.value("fill", name_of(data.fill)) != name_of(data.fill) ||
      record.value("seed", data.seed) != data.seed) {
    throw InputError("this checksum is for another --fill or --seed");
  }
  const std::string digits = record.value("checksum", "");
  const char* end = digits.data() + digits.size();
  Expectation entry{.status = status == "passed" ? Status::passed : Status::mistrusted};
  if (digits.size() != 16 || std::from_chars(digits.data(), end, entry.checksum, 16).ptr != end) {
    throw InputError("the checksum must be 16 hexadecimal digits");
  }
  if (expected.try_emplace(record["case"], entry).first->second.checksum != entry.checksum) {
    throw InputError("an earlier line has another checksum for the same case");
  }
}

}  // namespace

std::string to_json(const Record& record) {
  const Result& result = record.result;
  Json json;
  json["case"] = record.line;
  json["kind"] = name_of(record.spec.kind);
  json["isa"] = record.isa();
  json["status"] = name_of(result.status);
  json["checksum"] = result.checksum ? Json(hex(*result.checksum)) : Json();
  if (result.seconds) {
    json["seconds"] = *result.seconds;
    json["gops"] = record.gops();
  }
  if (result.ratio && record.settings.versus) {
    json["versus"] = record.settings.versus->name;
    json["ratio"] = result.ratio->median;
    json["ratio_low"] = result.ratio->low;
    json["ratio_high"] = result.ratio->high;
  }
  if (record.spec.calls != 1) json["calls"] = record.spec.calls;
  if (!result.reason.empty()) json["reason"] = result.reason;
  if (!record.shrunk_line.empty()) json["shrunk"] = record.shrunk_line;
  if (!result.method.empty()) json["method"] = result.method;
  if (result.family != nullptr) json["family"] = result.family;
  if (!record.spec.name.empty()) json["name"] = record.spec.name;
  json["impl"] = record.settings.implementation.name;
  json["threads"] = result.threads;
  json["fill"] = name_of(record.settings.data.fill);
  json["seed"] = record.settings.data.seed;
  json["cpu"] = cpu_name();
  json["build"] = build_name();
  return one_line(json);
}

std::string to_json(const Case& c) {
  Json json{{"case", to_line(c)}, {"kind", name_of(c.kind)}};
  if (!c.skip.empty()) json["reason"] = c.skip;
  if (!c.name.empty()) json["name"] = c.name;
  return one_line(json);
}

Expectations read_expectations(const std::string& path, const DataOptions& data) {
  std::ifstream file(path);
  Expectations expected;
  std::string text;
  for (int64_t number = 1; std::getline(file, text); ++number) {
    const auto refuse = [&](const char* cause) {
      throw InputError(path + ':' + std::to_string(number) + ": " + cause);
    };
    try {
      if (text.find_first_not_of(" \t\r") != std::string::npos)
        add_expectation(text, data, expected);
    } catch (const InputError& error) {
      refuse(error.what());
    } catch (const Json::exception&) {
      refuse("a field has the wrong type");
    }
  }
  if (!file.eof()) throw InputError(path + ": cannot be read: " + std::strerror(errno));
  return expected;
}

}  // namespace gemm8::driver
