// The commands, their files and their reports.
#include "tests/driver/program.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "bench/driver/report/progress.hpp"

namespace gemm8::test {
namespace {

TEST_F(Program, CheckEndsWithTheCounts) {
  EXPECT_EQ(run("check cases.txt"), 0);
  EXPECT_EQ(last_line(), "tests:13 passed:12 skipped:1 mistrusted:0 failed:0");
  EXPECT_HAS(out, "skipped 1: ");
  EXPECT_EQ(err, "");
  EXPECT_EQ(run("check --as=gemm --threads 2 --fill=extreme --seed=7 - <cases.txt"), 0);
  EXPECT_EQ(last_line(), "tests:6 passed:5 skipped:1 mistrusted:0 failed:0");
}

TEST_F(Program, TakesBenchdnnOptionsAmongItsOwn) {
  EXPECT_EQ(run("check --dt=u8:s8:f32,s8:s8:s8 --threads=1 --attr-post-ops=,relu 9x20:20x11"), 0);
  EXPECT_EQ(last_line(), "tests:4 passed:4 skipped:0 mistrusted:0 failed:0");
  EXPECT_EQ(run("check --matmul -v6 --fill=BELL --dt=s8 --grouped=0:3:9+0+2 11x20:3x20x17"), 0);
  EXPECT_HAS(out, "more_groups=1x2x17x20");
  EXPECT_EQ(last_line(), "tests:1 passed:1 skipped:0 mistrusted:0 failed:0");
  EXPECT_EQ(run("list --dt=u8:s8:f32 cases.txt"), 0);
  EXPECT_HAS(err, "'--dt=u8:s8:f32' has no effect");
}

TEST_F(Program, ListsLinesThatRunAgainAndShardsThem) {
  ASSERT_EQ(run("list cases.txt"), 0);
  const std::vector<std::string> all = lines;
  ASSERT_EQ(all.size(), 13U);
  EXPECT_EQ(run("list --shard=2/5 cases.txt"), 0);
  EXPECT_EQ(lines, (std::vector{all[2], all[7], all[12]}));
  EXPECT_EQ(run("list --json --shard=7/13 cases.txt"), 0);
  EXPECT_EQ(out, R"({"case":")" + all[7] + R"(","kind":"gemm"})" + "\n");
  EXPECT_EQ(run("check --case='" + all[7] + "' --case '" + all[0] + "'"), 0);
  EXPECT_EQ(last_line(), "tests:2 passed:2 skipped:0 mistrusted:0 failed:0");
  EXPECT_EQ(run("check --shard=19/20 cases.txt"), 0);
  EXPECT_EQ(out, "tests:0 passed:0 skipped:0 mistrusted:0 failed:0\n");
}

TEST_F(Program, RefusesBadInputBeforeAnyCaseRuns) {
  write("bad.txt", std::string(kCases) + "r n n n n 4 4 4 3 4 4 u8s8s32os32\n");
  write("empty.txt", "# nothing\n");
  const std::pair<const char*, const char*> rows[] = {
      {"check bad.txt", "bad.txt:3: lda is 3"},
      {"check empty.txt", "empty.txt"},
      {"check missing.txt", "missing.txt"},
      {"check", ""},
      {"", "check, perf"},
      {"chek cases.txt", "check, perf"},
      {"check --isa=sse cases.txt", "--isa"},
      {"check --threads=0 cases.txt", "--threads"},
      {"check --seed=-1 cases.txt", "--seed"},
      {"check --shard=2/2 cases.txt", "--shard"},
      {"check --shard=1 cases.txt", "--shard"},
      {"check --impl=other cases.txt", "--impl=other"},
      {"check --frobnicate cases.txt", "frobnicate"},
      {"check --thraeds=2 cases.txt", "did you mean '--threads'?"},
      {"check --junit=missing/report.xml cases.txt", "missing/report.xml: cannot be written"},
      {"check '--expect=\x1B[2J' cases.txt", "\\x1B[2J: cannot be read"},
      {"check --expect=missing.json cases.txt", "missing.json: cannot be read"},
      {"check --expect=cases.txt cases.txt", "cases.txt:1: not a line of"},
  };
  for (const auto& [arguments, cause] : rows) {
    EXPECT_EQ(run(arguments), 2) << arguments;
    EXPECT_EQ(out, "") << arguments;
    EXPECT_NE(err, "") << arguments;
    EXPECT_HAS(err, cause);
  }
}

TEST_F(Program, AReportNeverReplacesACaseFile) {
  write("more.txt", kCases);
  EXPECT_EQ(run("check --junit *.txt"), 2);
  EXPECT_HAS(err, "cases.txt: will not be overwritten");
  EXPECT_EQ(read("cases.txt"), kCases);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(run("check --junit=report cases.txt"), 0);
  write("cases.xml", kCases);
  EXPECT_EQ(run("check --junit=./cases.xml cases.xml"), 2);
  EXPECT_EQ(read("cases.xml"), kCases);
}

TEST_F(Program, ReadsADirectory) {
  write("notes.md", "What we run\n");
  write("shapes.csv", "M,N,K\n3,5,7\n");
  write(".hidden", kCases);
  EXPECT_EQ(run("list ."), 0);
  EXPECT_EQ(lines.size(), 14U);
  EXPECT_EQ(last_line(), "r n n n r 3 5 7 7 5 5 u8s8s32of32:none");
  EXPECT_HAS(err, "passed over ./notes.md:1: unknown format");
  write("typo.csv", "M,N,K\n3,5,seven\n");
  EXPECT_EQ(run("list ."), 2);
}

TEST_F(Program, WarnsOfASettingWithoutEffect) {
  EXPECT_EQ(run("perf --time=0 --perf-template=csv 3x5x7"), 0);
  EXPECT_HAS(err, "--perf-template has no effect here; use --csv");
}

TEST_F(Program, KeepsWithinItsMemory) {
  EXPECT_EQ(run("check --memory=0.1 --dt=u8:s8:s8 1x4000000x1"), 0);
  EXPECT_HAS(out, "skipped 1: needs more than --memory");
  if (run("info", "ulimit -v 524288;") != 0) GTEST_SKIP() << "a sanitizer needs more addresses";
  EXPECT_EQ(run("check 10000x10000x64", "ulimit -v 1048576;"), 0);
  EXPECT_HAS(out, "skipped 1: needs more than --memory=0.75");
  EXPECT_EQ(run("check big", "truncate -s 600M big; ulimit -v 524288;"), 2);
  EXPECT_HAS(err, "larger than the limit");
}

TEST_F(Program, IsaIsADemandAndTheVariableACap) {
  EXPECT_EQ(run("check --isa=avx2 cases.txt", "GEMM8_MAX_ISA=portable"), 0);
  EXPECT_EQ(last_line(), "tests:13 passed:0 skipped:13 mistrusted:0 failed:0");
  EXPECT_EQ(run("check --json --shard=0/13 cases.txt", "GEMM8_MAX_ISA=portable"), 0);
  EXPECT_HAS(out, R"("kind":"eltwise","isa":"portable","status":"passed","checksum":")");
  EXPECT_EQ(run("info", "GEMM8_MAX_ISA=portable"), 0);
  EXPECT_HAS(out, "isa: portable\n");
  EXPECT_HAS(out, "avx2         not used: ");
  EXPECT_EQ(run("check --json --isa=all --shard=0/13 cases.txt"), 0);
  EXPECT_HAS(lines.at(0), R"("isa":"portable")");
  EXPECT_HAS(last_line(), std::string(R"("isa":")") + gemm8_isa_name(gemm8_get_isa()));
}

TEST_F(Program, EveryFamilyGivesTheCommittedChecksums) {
  const std::string smoke = " --expect='" + source_path("tests/conformance/smoke_checksums.jsonl") +
                            "' '" + source_path("inputs/smoke") + "'";
  EXPECT_EQ(run("check --json --isa=all --family=all" + smoke), 0) << err;
  std::set<std::string> passed;
  for (const std::string& line : lines) {
    const auto field = [&](const std::string& name) {
      const size_t start = line.find('"' + name + "\":\"") + name.size() + 4;
      return line.substr(start, line.find('"', start) - start);
    };
    EXPECT_NE(field("status"), "failed") << line;
    if (field("status") != "passed" || field("method") == "empty" || field("method") == "wide")
      continue;
    EXPECT_EQ(field("method"), field("family")) << line;
    passed.insert(field("family"));
  }
  // The cases must reach each family that this host has.
  std::set<std::string> reached;
  ASSERT_EQ(run("check --isa=all --family=all --pairs"), 0) << out;
  for (int32_t i = 0; const char* family = gemm8_family_name(i); ++i) {
    for (const std::string& line : lines) {
      if (line.starts_with("ran on") &&
          (line + ',').find(std::string(" ") + family + ',') != std::string::npos) {
        reached.insert(family);
      }
    }
  }
  EXPECT_TRUE(std::ranges::includes(passed, reached)) << out;
  EXPECT_GE(passed.size(), 3U);
}

TEST_F(Program, AFamilyIsADemand) {
  EXPECT_EQ(run("check --family=portable 9x20x33"), 0);
  EXPECT_HAS(out, ": 1 portable\n");
  EXPECT_EQ(run("check --family=vnni --isa=portable 9x20x33"), 0);
  EXPECT_HAS(out, "skipped 1: the family vnni cannot run it");
  EXPECT_EQ(run("check --family=other 9x20x33"), 2);
}

TEST_F(Program, InfoShowsAnIgnoredVariable) {
  EXPECT_EQ(run("info", "GEMM8_NUM_THREADS=many"), 0);
  EXPECT_HAS(out, "GEMM8_NUM_THREADS=many is ignored");
}

TEST_F(Program, ExpectComparesChecksums) {
  ASSERT_EQ(run("check --json --isa=portable cases.txt"), 0);
  ASSERT_EQ(lines.size(), 13U);
  std::string earlier = out;
  write("earlier.json", earlier);
  EXPECT_EQ(run("check --expect=earlier.json cases.txt"), 0);
  EXPECT_EQ(last_line(), "tests:13 passed:12 skipped:1 mistrusted:0 failed:0");
  EXPECT_EQ(run("check --expect=earlier.json --seed=1 cases.txt"), 2);
  EXPECT_HAS(err, "earlier.json:1: this checksum is for another");
  EXPECT_EQ(run("check --expect=earlier.json --case='r n n 1 1 1 1 f32of32'"), 2);
  EXPECT_HAS(err, "--expect has no checksum");

  earlier.replace(earlier.find("checksum") + 11, 16, "0123456789abcdef");
  write("earlier.json", earlier);
  EXPECT_EQ(run("check --expect=earlier.json --junit=report.xml cases.txt"), 1);
  EXPECT_HAS(out, "cases.txt:1: FAILED");
  EXPECT_HAS(out, "--expect has 0123456789abcdef\n    repeat:  gemm8 check --isa=");
  EXPECT_EQ(last_line(), "tests:13 passed:11 skipped:1 mistrusted:0 failed:1");
  EXPECT_HAS(read("report.xml"), R"(tests="13" failures="1" errors="0" skipped="1")");
}

TEST_F(Program, NamesStayText) {
  write("<&\x1B>.txt", "--dt=u8:s8:s32 2x3:3x4_n<a>&\\\"]]>\n");
  EXPECT_EQ(run("check -v --junit=report.xml ./?\\&*.txt"), 0);
  for (const std::string& text : {out, read("report.xml")}) {
    EXPECT_EQ(text.find('\x1B'), std::string::npos);
  }
  EXPECT_EQ(read("report.xml").find("<a>"), std::string::npos);
  EXPECT_EQ(run("check --json ./?\\&*.txt"), 0);
  EXPECT_HAS(out, R"("name":"<a>&\\\"]]>")");

  write("Größe.txt", "3x5x7\n");
  write("wrong.json",
        R"({"case":"r n n n r 3 5 7 7 5 5 u8s8s32of32:none","checksum":"0123456789abcdef"})");
  EXPECT_EQ(run("check --expect=wrong.json --junit=report.xml Größe.txt"), 1);
  EXPECT_HAS(read("report.xml"), "Größe.txt:1");
}

TEST_F(Program, PerfGivesEachTimeAndATotal) {
  EXPECT_EQ(run("perf --time=0 cases.txt"), 0);
  EXPECT_HAS(out, "GOPS  total on ");
  EXPECT_EQ(last_line(), "tests:13 passed:12 skipped:1 mistrusted:0 failed:0");
  ASSERT_EQ(run("perf --time=0 --json --case='r n n n r 10 20 50 - - - u8s8s32os32'"), 0);
  const auto field = [&](const std::string& name) {
    return std::stod(out.substr(out.find(name) + name.size() + 2));
  };
  EXPECT_NEAR(field("seconds") * field("gops") * 1e9, 2 * 10 * 20 * 50, 1e-3);
}

TEST_F(Program, SaysWhenNothingRan) {
  EXPECT_EQ(run("check 2x3:3x4"), 0);
  EXPECT_HAS(err, "no case ran: float GEMM; benchdnn's default type is f32");
  EXPECT_EQ(run("check --require-run --isa=avx2 cases.txt", "GEMM8_MAX_ISA=portable"), 1);
  EXPECT_EQ(run("check --require-run cases.txt"), 0);
}

TEST_F(Program, MergedCallsWeighInTheTotal) {
  ASSERT_EQ(
      run("list --merge 3x5x7 2x2x2 3x5x7 --case='r n n n r 3 5 7 - - - u8s8s32of32:calls=8'"), 0);
  ASSERT_EQ(lines.size(), 2U);
  EXPECT_HAS(lines[0], "calls=10");
  ASSERT_EQ(run("perf --time=0 --case='" + lines[0] + "'"), 0);
  EXPECT_NEAR(std::stod(lines.at(1)), 10 * std::stod(lines[0]), 0.006);
}

TEST_F(Program, CsvKeepsTextAndReadsBack) {
  write("named.txt", std::string(kCases) + "r n n n r 3 5 7 - - - u8s8s32of32:name='=1+\"a\",b'\n");
  ASSERT_EQ(run("perf --time=0 --csv named.txt"), 0);
  ASSERT_EQ(lines.size(), 15U);
  EXPECT_HAS(last_line(), R"("'=1+""a"",b",gemm,3,5,7,1,passed,)");
  write("times.csv", out);
  ASSERT_EQ(run("list named.txt"), 0);
  const std::string cases = out;
  EXPECT_EQ(run("list times.csv"), 0);
  EXPECT_EQ(out, cases);
  EXPECT_EQ(err, "");
}

TEST_F(Program, JsonNamesTheCpuAndTheBuild) {
  gemm8_host_info host{.size = sizeof host};
  ASSERT_EQ(gemm8_get_host_info(&host), GEMM8_OK);
  EXPECT_EQ(run("perf --time=0 --json --cold-cache=WEI+tlb:1G 3x5x7"), 0);
  EXPECT_HAS(out,
             std::string(R"("cpu":")") + host.cpu_name + R"(","build":"gemm8 )" + gemm8_version());
  EXPECT_EQ(err, "");
  EXPECT_EQ(run("perf --cold-cache=custom 3x5x7"), 2);
}

TEST_F(Program, PlotsEachCaseUnderTheLimits) {
  EXPECT_EQ(run("perf --time=0 --plot=roof.svg '3x5x7_n<a>' 64x64x64_nb 0x4x4_nempty"), 0);
  const std::string svg = read("roof.svg");
  EXPECT_HAS(svg, "GOPS: &lt;a&gt;</title>");
  EXPECT_HAS(svg, "GOPS: b</title>");
  EXPECT_HAS(svg, "GB/s");
  for (const char* word : {"empty", "nan", "inf"}) EXPECT_EQ(svg.find(word), std::string::npos);
  EXPECT_EQ(run("perf --plot *.txt 3x5x7"), 2);
  EXPECT_EQ(read("cases.txt"), kCases);
}

TEST(Progress, ALogGetsWholeLinesNowAndThen) {
  std::array<char, 200> text{};
  FILE* log = fmemopen(text.data(), text.size(), "w");
  driver::Progress(9, log).show(1, 0);
  driver::Progress(9, log, {}).show(4, 2);
  std::fclose(log);
  EXPECT_TRUE(std::string_view(text.data()).starts_with("gemm8: 4 of 9 cases, 2 failed, "));
  EXPECT_TRUE(std::string_view(text.data()).ends_with(" s\n"));
}

TEST_F(Program, DumpsAnyIsaOnAnyHost) {
  const std::pair<std::string, const char*> rows[] = {{"avx2", "vpmadd"},
                                                      {"avx_vnni", "vpdpbusd ymm"},
                                                      {"avx512_vnni", "vpdpbusd zmm"},
                                                      {"amx", "tdpbusd"}};
  for (const auto& [isa, instruction] : rows) {
    EXPECT_EQ(run("dump --isa=" + isa + " --case='r n n n r 64 64 256 - - - u8s8s32os32'"), 0);
    EXPECT_HAS(out, instruction);
  }
}

TEST_F(Program, PassesEveryPairOfOptionsAndRandomCases) {
  for (const char* options :
       {"--threads=1", "--threads=3 --fill=extreme --guard=before --seed=1"}) {
    EXPECT_EQ(run(std::string("check --isa=all --pairs --random=300 ") + options), 0) << out;
    EXPECT_HAS(last_line(), " skipped:0 ");
  }
}

}  // namespace
}  // namespace gemm8::test
