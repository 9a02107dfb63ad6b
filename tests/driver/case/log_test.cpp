// What GEMM8_VERBOSE writes reads back as the calls that were made, and runs again.
#include <pthread.h>

#include <cstdio>

#include "bench/driver/case/layout.hpp"
#include "src/api/log.hpp"
#include "tests/driver/case/reading.hpp"
#include "tests/support/paths.hpp"

namespace gemm8::driver::reading {
namespace {

std::string output_of(const std::string& command) {
  FILE* pipe = popen(command.c_str(), "r");
  std::string text;
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;) text += static_cast<char>(c);
  EXPECT_EQ(pclose(pipe), 0) << command << '\n' << text;
  return text;
}

// Packed groups have a scale each, and a zero point each or none, whatever their source was.
void forget_source_of_groups(Case& c) {
  WeightFormat& format = c.b_format;
  c.shortlist_from = 0;
  c.pack_operands = c.pack_operands && c.bias;
  if (format.gguf != nullptr) return;
  if (format.k_group >= c.k && format.k_group % 16 != 0) format.k_group += -format.k_group & 31;
  format.code_layout = GEMM8_CODES_BYTES;
  format.has_biased_codes = false;
  const KGroups groups{format.k_group, KAxis::rows};
  c.b_scale = layout::group_matrix(c.b_scale ? c.b_scale.type : GEMM8_F32, groups, c);
  if (c.b_zero_point || c.b_quantization.range == GEMM8_RANGE_ASYMMETRIC) {
    c.b_zero_point = layout::group_matrix(GEMM8_S32, groups, c);
  }
  if (c.b_quantization.type != 0) c.b.type = std::exchange(c.b_quantization, {}).type;
}

// Without what the library is never told: the data, and how B came to be packed.
std::string as_the_library_sees(Case c) {
  if (!c.b_format) c.b_format.bits = 8;
  if (c.b_format) {
    forget_source_of_groups(c);
  } else if (c.pack_operands) {
    const gemm8_range range = c.b_quantization.range;
    if (range != GEMM8_RANGE_GIVEN) c.b_scale.form = GEMM8_SCALAR;
    if (range == GEMM8_RANGE_ASYMMETRIC) c.b_zero_point.form = GEMM8_SCALAR;
    if (c.b_scale) c.b_scale = {GEMM8_PER_COLUMN, GEMM8_F32};
    if (c.b_zero_point) c.b_zero_point = {GEMM8_PER_COLUMN, GEMM8_S32};
    if (c.b_quantization.type != 0) c.b.type = std::exchange(c.b_quantization, {}).type;
    c.shortlist_from = 0;
    c.pack_operands = c.b_scale || c.b_zero_point || c.bias;
  }
  const auto plain = [](auto& matrix, Shape shape, bool has_no_layout) {
    matrix.value.reset();
    if (!has_no_layout && shape.rows > 1 && shape.columns > 1) return;
    matrix.row_stride = layout::dense(shape, false).row_stride;
    matrix.col_stride = 1;
  };
  c.weights = std::min(c.weights, Weights::packed);
  plain(c.a, shape_of_a(c), false);
  plain(c.b, shape_of_b(c), c.weights == Weights::packed);
  plain(c.c, {c.m, c.n}, false);
  layout::for_each_operand(c, [&](Operand& operand) {
    operand.value.reset();
    if (operand.form == GEMM8_MATRIX) plain(operand, {c.m, c.n}, false);
  });
  c.call = Call::matmul;
  c.unaligned = false;
  c.l1_bytes = c.l2_bytes = 0;
  return to_line(c);
}

TEST(Log, ReplaysTheSmokeTier) {
  Request smoke;
  const std::string check = '"' + test::binary_path("gemm8") + "\" check";
  std::string log_command = "GEMM8_VERBOSE=1 " + check;
  for (const auto& file : std::filesystem::directory_iterator(test::source_path("inputs/smoke"))) {
    smoke.arguments.push_back(file.path());
    log_command += " \"" + file.path().string() + '"';
  }
  log_command += " 2>&1 >/dev/null | grep '# gemm8 isa='";

  Lines calls;
  const CaseList cases = read_cases(smoke);
  for (size_t i = 0; i < cases.size(); ++i) {
    for (const Case& group : groups_of(cases[i])) calls.push_back(as_the_library_sees(group));
  }
  const CaseList logged = read_text(output_of(log_command), "log");
  ASSERT_EQ(logged.size(), calls.size());
  for (size_t i = 0; i < calls.size(); ++i) EXPECT_EQ(as_the_library_sees(logged[i]), calls[i]);

  const std::string summary = "passed:" + std::to_string(calls.size()) + " skipped:0";
  EXPECT_NE(output_of(log_command + " | " + check + " -").find(summary), std::string::npos);
}

void* log_the_longest_call(void* /*unused*/) {
  static const float kData = 0;
  std::array<int64_t, GEMM8_MAX_BATCH_RANK> dims{};
  std::array<int64_t, GEMM8_MAX_BATCH_RANK> strides{};
  for (size_t i = 0; i < dims.size(); ++i) {
    dims[i] = 2;
    strides[i] = int64_t{1000} << i;
  }
  const gemm8_operand operand{&kData, GEMM8_BF16, GEMM8_MATRIX, 100, 10, strides.data()};
  const std::vector<gemm8_post_op> post_ops(GEMM8_MAX_POST_OPS,
                                            {GEMM8_OP_SCALE_SHIFT, 0, 0, operand, operand});
  const gemm8_matmul_desc desc{
      .m = 2,
      .n = 3,
      .k = 4,
      .a = {nullptr, GEMM8_U8},
      .b = {nullptr, GEMM8_S8},
      .c = {nullptr, GEMM8_F32, 0, 0, strides.data()},
      .epilogue = {.post_ops = post_ops.data(), .post_op_count = GEMM8_MAX_POST_OPS},
      .batch_rank = GEMM8_MAX_BATCH_RANK,
      .batch_dims = dims.data()};
  detail::log_call(desc, {0, GEMM8_ISA_AMX, "amx", 3, 4, 5, 6, 7}, 0.25);
  return nullptr;
}

TEST(Log, TheLongestLineIsWholeOnASmallStack) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{64} << 10);
  testing::internal::CaptureStderr();
  pthread_t thread = 0;
  ASSERT_EQ(pthread_create(&thread, &attributes, log_the_longest_call, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  const std::string line = testing::internal::GetCapturedStderr();

  EXPECT_TRUE(line.ends_with(
      " # gemm8 isa=amx method=amx threads=3 blocks=4x5x6 workspace=7 seconds=0.25\n"))
      << line;
  const Case c = only_case(line);
  ASSERT_EQ(c.post_ops.size(), size_t{GEMM8_MAX_POST_OPS});
  EXPECT_EQ(c.post_ops.back().operand2,
            (Operand{GEMM8_MATRIX, GEMM8_BF16, 100, 10, c.c.batch_strides}));
  EXPECT_EQ(c.c.batch_strides.back(), 512000);
}

}  // namespace
}  // namespace gemm8::driver::reading
