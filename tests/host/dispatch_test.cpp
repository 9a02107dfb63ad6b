// The choice of ISA on made-up hosts, the environment, the context, and the limits on threads.
#include <gtest/gtest.h>

#include <map>

#include "src/api/guarded.hpp"
#include "src/host/cpu.hpp"
#include "src/host/execution.hpp"
#include "src/host/settings.hpp"
#include "src/os/thread_limits.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/scratch_directory.hpp"
#include "tests/support/status.hpp"

namespace gemm8::detail {
namespace {

bool yes() { return true; }
bool no() { return false; }
bool must_not_be_asked() {
  ADD_FAILURE() << "the system was asked";
  return false;
}

// It has every feature.
HostFacts ideal_host() { return {~0U, Isa::amx, yes, yes}; }

std::string obstacle(const HostFacts& host, Isa isa) {
  const char* text = find_obstacle(host, isa);
  return text == nullptr ? "" : text;
}

TEST(IsaRules, EachMissingFeatureGivesTheNextIsaAndIsNamed) {
  const struct {
    CpuFeatures feature;
    Isa lost;
    Isa best;
    const char* name;
  } rows[] = {
      {feature::kAmxTile, Isa::amx, Isa::avx512_vnni, "AMX-TILE"},
      {feature::kAmxInt8, Isa::amx, Isa::avx512_vnni, "AMX-INT8"},
      {feature::kAmxState, Isa::amx, Isa::avx512_vnni, "XCR0"},
      {feature::kAvx512F, Isa::amx, Isa::avx_vnni, "AVX512F"},
      {feature::kAvx512Dq, Isa::avx512_vnni, Isa::avx_vnni, "AVX512DQ"},
      {feature::kAvx512Bw, Isa::avx512_vnni, Isa::avx_vnni, "AVX512BW"},
      {feature::kAvx512Vl, Isa::avx512_vnni, Isa::avx_vnni, "AVX512VL"},
      {feature::kAvx512Vnni, Isa::avx512_vnni, Isa::avx_vnni, "AVX512-VNNI"},
      {feature::kAvxVnni, Isa::avx_vnni, Isa::amx, "AVX-VNNI"},
      {feature::kAvx2, Isa::amx, Isa::portable, "AVX2"},
      {feature::kBmi2, Isa::avx2, Isa::portable, "BMI2"},
      {feature::kFma, Isa::avx2, Isa::portable, "FMA"},
      {feature::kAvx, Isa::avx2, Isa::portable, "AVX"},
      {feature::kF16c, Isa::avx2, Isa::portable, "F16C"},
  };
  EXPECT_EQ(find_best_isa(ideal_host()), Isa::amx);
  for (const auto& row : rows) {
    HostFacts host = ideal_host();
    host.cpu &= ~row.feature;
    if (row.best != Isa::amx) host.may_use_tiles = must_not_be_asked;
    EXPECT_EQ(find_best_isa(host), row.best) << row.name;
    EXPECT_NE(obstacle(host, row.lost).find(row.name), std::string::npos) << row.name;
  }
}

TEST(IsaRules, AgreeWithTheCompilersViewOfThisCpu) {
  const HostFacts host{cpu_features(), Isa::amx, yes, yes};
  EXPECT_EQ(obstacle(host, Isa::avx2).empty(), __builtin_cpu_supports("avx2") != 0);
  EXPECT_EQ(obstacle(host, Isa::avx512_vnni).empty(), __builtin_cpu_supports("avx512vnni") != 0);
}

TEST(IsaRules, RefusalsGiveTheNextIsaAndTheReason) {
  HostFacts host = ideal_host();
  host.may_use_tiles = no;
  EXPECT_EQ(find_best_isa(host), Isa::avx512_vnni);
  EXPECT_NE(obstacle(host, Isa::amx).find("permission"), std::string::npos);
  host.may_execute_code = no;
  host.may_use_tiles = must_not_be_asked;
  EXPECT_EQ(find_best_isa(host), Isa::portable);
  EXPECT_NE(obstacle(host, Isa::avx2).find("executable memory"), std::string::npos);
}

TEST(IsaRules, NothingAboveTheCapIsAskedFor) {
  HostFacts host = ideal_host();
  host.may_use_tiles = must_not_be_asked;
  for (const Isa cap : {Isa::avx512_vnni, Isa::avx_vnni, Isa::avx2, Isa::portable}) {
    host.cap = cap;
    if (cap == Isa::portable) host.may_execute_code = must_not_be_asked;
    EXPECT_EQ(find_best_isa(host), cap);
    EXPECT_NE(obstacle(host, Isa::amx).find("GEMM8_MAX_ISA"), std::string::npos);
  }
  host = ideal_host();
  host.cpu &= ~feature::kAvxVnni;
  host.cap = Isa::avx_vnni;
  EXPECT_EQ(find_best_isa(host), Isa::avx2);
}

TEST(Caches, EmptyOrAbsurdSizesGiveDefaults) {
  const CacheSizes real{48 << 10, 2 << 20, 105 << 20};
  EXPECT_EQ(plausible_caches(real), real);
  EXPECT_EQ(plausible_caches({0, 0, 0}), CacheSizes{});
  EXPECT_EQ(plausible_caches({1, int64_t{1} << 32, 64}), CacheSizes{});
}

Settings settings_with(const std::map<std::string, const char*>& variables) {
  for (const char* name : {"MAX_ISA", "NUM_THREADS", "VERBOSE", "PERF_MAP"}) {
    unsetenv(("GEMM8_" + std::string(name)).c_str());
  }
  for (const auto& [name, value] : variables) setenv(name.c_str(), value, 1);
  const Settings result = read_settings();
  for (const auto& variable : variables) unsetenv(variable.first.c_str());
  return result;
}

TEST(Environment, GoodValuesAreTaken) {
  const Settings read = settings_with({{"GEMM8_MAX_ISA", "AVX_vnni"},
                                       {"GEMM8_NUM_THREADS", "1024"},
                                       {"GEMM8_VERBOSE", "1"},
                                       {"GEMM8_PERF_MAP", ""}});
  EXPECT_EQ(read.max_isa, Isa::avx_vnni);
  EXPECT_EQ(read.threads, 1024);
  EXPECT_TRUE(read.verbose);
  EXPECT_FALSE(read.perf_map);
  EXPECT_STREQ(read.errors, "");
}

TEST(Environment, EachBadValueIsIgnoredAndHasALine) {
  const std::string endless(5000, '9');
  for (const char* bad : {"-1", "1025", "2x", "avx3", "4294967298", "1\n2", endless.c_str()}) {
    const Settings read = settings_with({{"GEMM8_MAX_ISA", bad},
                                         {"GEMM8_NUM_THREADS", bad},
                                         {"GEMM8_VERBOSE", bad},
                                         {"GEMM8_PERF_MAP", bad}});
    const std::string errors = read.errors;
    EXPECT_EQ(std::ranges::count(errors, '\n'), 4) << errors;
    EXPECT_TRUE(errors.starts_with("GEMM8_MAX_ISA=")) << errors;
    EXPECT_TRUE(read.max_isa == Isa::amx && read.threads == 0 && !read.verbose && !read.perf_map);
  }
  EXPECT_STREQ(settings_with({{"GEMM8_NUM_THREADS", "0"}}).errors,
               "GEMM8_NUM_THREADS=0 is ignored; it must be a number from 1 to 1024\n");
}

gemm8_status resolve(gemm8_context context) {
  context.size = sizeof context;
  return guarded([&] { resolve_execution(&context); });
}

TEST(Context, BadFieldsAreNamed) {
  EXPECT_REFUSED(resolve({.isa = 6}), "context->isa is 6");
  EXPECT_REFUSED(resolve({.num_threads = -1}), "context->num_threads");
  EXPECT_REFUSED(resolve({.num_threads = 1025}), "context->num_threads");
  EXPECT_REFUSED(resolve({.l1_bytes = -1}), "context->l1_bytes");
  EXPECT_REFUSED(resolve({.l2_bytes = INT64_MAX}), "context->l2_bytes");
  EXPECT_REFUSED(gemm8_set_max_isa(6), "isa is 6");
  EXPECT_REFUSED(gemm8_set_num_threads(-1), "count is -1");
  EXPECT_EQ(gemm8_isa_name(0), nullptr);
  EXPECT_NE(gemm8_isa_obstacle(6), nullptr);
}

TEST(Context, ADemandIsMetExactlyWhereThereIsNoObstacle) {
  const gemm8_isa start = gemm8_get_isa();
  for (gemm8_isa cap = GEMM8_ISA_PORTABLE; cap <= GEMM8_ISA_AMX; ++cap) {
    ASSERT_OK(gemm8_set_max_isa(cap));
    EXPECT_EQ(gemm8_get_isa(), test::available_isas().back());
    EXPECT_LE(gemm8_get_isa(), cap);
    for (gemm8_isa isa = GEMM8_ISA_PORTABLE; isa <= GEMM8_ISA_AMX; ++isa) {
      if (const char* reason = gemm8_isa_obstacle(isa)) {
        EXPECT_REFUSED(resolve({.isa = isa}), reason, GEMM8_UNSUPPORTED);
      } else {
        const gemm8_context context = test::context_for(isa);
        EXPECT_EQ(resolve_execution(&context).machine.isa, static_cast<Isa>(isa));
      }
    }
  }
  ASSERT_OK(gemm8_set_max_isa(start));
}

int cgroup_limit(const char* groups, const char* mounts,
                 const std::map<std::string, std::string>& files) {
  const test::ScratchDirectory root;
  test::write_file(root / "proc/self/cgroup", groups);
  test::write_file(root / "proc/self/mountinfo", mounts);
  for (const auto& [name, content] : files) test::write_file(root / name, content);
  return find_cgroup_limit(root.path());
}

TEST(Cgroups, Version2TakesTheLeastQuotaUpTheTree) {
  const auto limit = [](const char* own, const char* parent) {
    return cgroup_limit("0::/pods/a\n",
                        "21 1 8:1 / / rw - ext4 /dev/root rw\n"
                        "30 21 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw\n",
                        {{"cg/pods/a/cpu.max", own},
                         {"cg/pods/cpu.max", parent},
                         {"cg/pods/b/cpu.max", "1000 100000\n"}});
  };
  EXPECT_EQ(limit("200000 100000\n", "max 100000\n"), 2);
  EXPECT_EQ(limit("250000 100000\n", "max 100000\n"), 3);
  EXPECT_EQ(limit("10000 100000\n", "max 100000\n"), 1);
  EXPECT_EQ(limit("800000 100000\n", "200000 50000\n"), 4);
  EXPECT_EQ(limit("max 100000\n", "max 100000\n"), GEMM8_MAX_THREADS);
  EXPECT_EQ(limit("100000 0\n", "nonsense"), GEMM8_MAX_THREADS);
}

TEST(Cgroups, Version1IsFoundInsideAContainer) {
  const auto limit = [](const char* quota) {
    return cgroup_limit(
        "5:cpuset:/other\n4:cpu,cpuacct:/docker/1f/app\n0::/\n",
        "31 21 0:27 /other /cg/cpuset ro - cgroup cgroup rw,cpuset\n"
        "32 21 0:28 /docker/1f /cg/cpu ro master:9 - cgroup cgroup rw,cpu,cpuacct\n",
        {{"cg/cpuset/cpu.cfs_quota_us", "1000\n"},
         {"cg/cpuset/cpu.cfs_period_us", "100000\n"},
         {"cg/cpu/app/cpu.cfs_quota_us", quota},
         {"cg/cpu/app/cpu.cfs_period_us", "100000\n"}});
  };
  EXPECT_EQ(limit("200000\n"), 2);
  EXPECT_EQ(limit("-1\n"), GEMM8_MAX_THREADS);
}

TEST(Cgroups, MissingOrGarbledFilesSetNoLimit) {
  EXPECT_EQ(find_cgroup_limit(test::ScratchDirectory().path()), GEMM8_MAX_THREADS);
  EXPECT_EQ(cgroup_limit("::\n:\n", "\n-\n1 2 3 4 5 - cgroup2\n", {}), GEMM8_MAX_THREADS);
}

}  // namespace
}  // namespace gemm8::detail
