// The classes of the first release, in the spellings that a new overload could make ambiguous.
#include <array>

#include "gemm8/gemm8.hpp"
#include "require.h"

namespace {

using Result = std::array<float, 2>;

constexpr uint8_t kA[] = {255, 255, 1};
constexpr int8_t kB[] = {127, -128, 127, -128, 5, 7};
constexpr Result kProduct = {64775, -65273};

void products() {
  using gemm8::row_major;
  Result y{};
  const auto take = [&] { return std::exchange(y, {}); };
  gemm8::Matmul(1, 2, 3, row_major(kA), row_major(kB), row_major(y.data())).run();
  REQUIRE(take() == kProduct);

  const auto bytes = gemm8::Packed::pack(3, 2, row_major(kB)).serialize();
  const auto weights = gemm8::Packed::deserialize(bytes.data(), bytes.size());
  gemm8::Matmul matmul(1, row_major(kA), weights, row_major(y.data()));
  gemm8::Context context;
  context.num_threads = 1;
  const gemm8::Plan plans[] = {
      gemm8::Plan(matmul), gemm8::Plan(matmul, context),
      gemm8::Plan({1, row_major(kA), weights, row_major(y.data())}, context),
      gemm8::Plan({1, 2, 3, row_major(kA), row_major(kB), row_major(y.data())})};
  for (const gemm8::Plan& plan : plans) {
    plan.run(1, kA, y.data());
    REQUIRE(take() == kProduct);
  }
  plans[0].run(matmul, context);
  REQUIRE(take() == kProduct);

  const float bias[] = {1, 2};
  matmul.post_ops = {gemm8::relu(), gemm8::add(gemm8::per_column(bias))};
  matmul.run(context);
  REQUIRE((take() == Result{64776, 2}));
}

void floats() {
  const float weight[] = {127, -254};
  const auto packed =
      gemm8::Packed::quantize(1, 2, gemm8::row_major(weight), gemm8::symmetric(GEMM8_PER_COLUMN));
  Result y{};
  const int32_t columns[] = {1, 0};
  packed.select(columns, 2).unpack(gemm8::row_major(y.data()));
  REQUIRE((y == Result{-254, 127}));
  gemm8::Elementwise pass(1, 2, gemm8::row_major(y.data()), gemm8::row_major(y.data()));
  pass.post_ops = {gemm8::clip(-1, 1)};
  pass.run();
  REQUIRE((y == Result{-1, 1}));
}

void errors() {
  gemm8_status status = GEMM8_OK;
  try {
    gemm8::Packed::load("missing.gemm8");
  } catch (const gemm8::Error& error) {
    status = error.status();
  }
  REQUIRE(status == GEMM8_IO_ERROR);
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): that fails the test too.
  products();
  floats();
  errors();
}
