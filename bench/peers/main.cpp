// gemm8_peers [ISA]: the timing half of scripts/bench. It prints a JSON line on the host, and then
// answers each JSON line of standard input, which lists workloads and contenders, with their times.
#include <malloc.h>

#include <deque>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>

#include "bench/peers/contenders.hpp"
#include "bench/peers/judge.hpp"

namespace gemm8::peers {
namespace {

using bench::Fusion;
using bench::Kind;
using nlohmann::json;

bench::Work work_from(const json& spec) {
  static const std::map<std::string, gemm8_type> types = {
      {"u8", GEMM8_U8}, {"s8", GEMM8_S8}, {"s32", GEMM8_S32}, {"f32", GEMM8_F32}};
  static const std::map<std::string, Kind> kinds = {{"matmul", Kind::kMatmul},
                                                    {"elementwise", Kind::kElementwise},
                                                    {"convolution", Kind::kConvolution},
                                                    {"import", Kind::kImport}};
  static const std::map<std::string, Fusion> fusions = {{"none", Fusion::kNone},
                                                        {"bias", Fusion::kBias},
                                                        {"relu", Fusion::kRelu},
                                                        {"residual", Fusion::kResidual},
                                                        {"gelu", Fusion::kGeluClip}};
  return {.kind = kinds.at(spec.at("kind")),
          .m = spec.at("m"),
          .n = spec.at("n"),
          .k = spec.at("k"),
          .b_by_columns = spec.at("b_by_columns"),
          .padding = spec.at("padding"),
          .window = spec.at("window"),
          .stride = spec.at("stride"),
          .groups = spec.at("groups"),
          .a_type = types.at(spec.at("a_type")),
          .b_type = types.at(spec.at("b_type")),
          .c_type = types.at(spec.at("c_type")),
          .fusion = fusions.at(spec.at("fusion")),
          .fill = spec.at("data") == "bell" ? bench::Fill::bell : bench::Fill::full,
          .weights = spec.at("weights")};
}

gemm8_isa isa_named(const std::string& name) {
  gemm8_isa isa = GEMM8_ISA_PORTABLE;
  while (gemm8_isa_name(isa) != nullptr && name != gemm8_isa_name(isa)) ++isa;
  if (gemm8_isa_name(isa) == nullptr) throw std::invalid_argument("no ISA is called " + name);
  if (const char* obstacle = gemm8_isa_obstacle(isa)) {
    throw std::invalid_argument(name + " cannot be used: " + obstacle);
  }
  return isa;
}

json describe_host(gemm8_isa best_isa) {
  Sized<gemm8_host_info> host;
  throw_on_error(gemm8_get_host_info(&host));
  return {{"cpu", host.cpu_name},
          {"l3_bytes", host.l3_bytes},
          {"isa", gemm8_isa_name(gemm8_get_isa())},
          {"best_isa", gemm8_isa_name(best_isa)},
          {"versions", versions()}};
}

// Makes the first call, which also warms the contender up, and says what it showed.
json first_call(const bench::Workload& workload, const std::string& name, const Call& call,
                Judge* judge) {
  json result = {{"method", call.method}};
  if (judge == nullptr) {
    call.run();
  } else if (name == "gemm8") {
    result["wrong"] = judge->strictly(call.run);
  } else if (const auto wrong = judge->leniently(call.run)) {
    result["wrong"] = *wrong;
  }
  if (name == "gemm8" && workload.work().kind == Kind::kImport) {
    result["source_bytes"] = workload.weights().size();
  } else if (name == "gemm8") {
    Sized<gemm8_call_info> info;
    throw_on_error(gemm8_get_last_call(&info));
    result["method"] = info.method;
    result["threads_used"] = info.threads;
    result["blocks"] = {info.block_m, info.block_n, info.block_k};
    result["workspace_bytes"] = info.workspace_bytes;
  }
  return result;
}

json answer(const json& request) {
  std::deque<bench::Workload> workloads;
  std::deque<Judge> judges;
  for (const json& spec : request.at("works"))
    judges.emplace_back(workloads.emplace_back(work_from(spec)));

  json results = json::array();
  json left_out = json::object();
  std::vector<Runner> runners;
  std::vector<double> workloads_per_call;
  for (json entry : request.at("entries")) {
    const int work = entry.at("work");
    const int threads = entry.at("threads");
    const std::string name = entry.at("name");
    // gemm8 starts no worker for one short call, and the race must find them all to place them.
#pragma omp parallel num_threads(threads)
    {
#pragma omp barrier
    }
    try {
      const Contender contender = enter(workloads.at(work), name, entry.at("route"), threads);
      // A win over a loop that exists only to be correct would swell the means and say nothing.
      peers::require(!contender.call.method.starts_with("ref"), "only a reference loop");
      const bool judged = request.at("check") && !contender.is_limit && judges[work].can_judge();
      entry.update(
          first_call(workloads[work], name, contender.call, judged ? &judges[work] : nullptr));
      runners.push_back({bench::Stopwatch(contender.call.run), contender.pool,
                         work * (GEMM8_MAX_THREADS + 1) + threads, contender.is_limit});
      workloads_per_call.push_back(contender.workloads);
      entry["operations"] = workloads[work].operations();
      results.push_back(entry);
    } catch (const Unsupported& reason) {
      left_out[name] = reason.what();
    }
  }
  race(runners, request.at("seconds"));
  for (size_t i = 0; i < runners.size(); ++i) {
    for (const double seconds : runners[i].watch.turns())
      results[i]["seconds"].push_back(seconds / workloads_per_call[i]);
  }
  for (const json& result : results) left_out.erase(result.at("name").get<std::string>());
  return {{"entries", results}, {"left_out", left_out}};
}

}  // namespace
}  // namespace gemm8::peers

int main(int argc, char** argv) try {
  // Peers that allocate in each call get their memory back without page faults, as they would in
  // a process that has run for long.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  gemm8::throw_on_error(gemm8_set_max_isa(GEMM8_ISA_AUTO));
  const gemm8_isa best_isa = gemm8_get_isa();
  if (argc > 1) gemm8::peers::cap_all(gemm8::peers::isa_named(argv[1]));
  std::cout << gemm8::peers::describe_host(best_isa) << std::endl;
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << gemm8::peers::answer(nlohmann::json::parse(line)) << std::endl;
  }
} catch (const std::exception& error) {
  std::cerr << "gemm8_peers: " << error.what() << '\n';
  return 2;
}
