// gemm8_soak [SECONDS]: sixteen callers run mixed calls that share weights and plans, on every ISA
// and on one to three threads each. Every output must equal the portable kernel's. Meanwhile new
// post-op chains keep pushing kernels out of the cache.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "tests/guest/calls.hpp"
#include "tests/guest/resident.hpp"
#include "tests/support/values.hpp"

namespace gemm8::test {
namespace {

constexpr int kCallers = 16;

std::atomic<int64_t> call_count;
std::atomic<int64_t> fault_count;

void report(const std::string& fault) {
  ++call_count;
  if (!fault.empty() && fault_count++ < 20) std::fprintf(stderr, "%s\n", fault.c_str());
}

std::string run_new_chain(Random& random) {
  std::vector<float> input(37);
  for (float& value : input) value = random.real(-4, 4);
  std::vector<BFloat16> outputs[2];
  Elementwise pass(1, 37, row_major(input.data()), {});
  for (int i = 0; i < 5; ++i) {
    pass.post_ops.push_back(post_op(random.between(GEMM8_OP_CLIP, GEMM8_OP_LINEAR), 0.25, 2));
  }
  for (const gemm8_isa isa : {GEMM8_ISA_AUTO, GEMM8_ISA_PORTABLE}) {
    outputs[isa].resize(input.size());
    pass.output = row_major(outputs[isa].data());
    pass.run({.size = sizeof(gemm8_context), .isa = isa});
  }
  return std::ranges::equal(outputs[0], outputs[1], {}, &BFloat16::bits, &BFloat16::bits)
             ? ""
             : "a new chain: wrong bytes";
}

void keep_calling(const std::stop_token& stop, const std::vector<Call>& calls, int seed) {
  Random random(seed);
  while (!stop.stop_requested()) {
    const size_t index = random.bits() % calls.size();
    Context context;
    context.num_threads = random.between(1, 3);
    const gemm8_isa isa = random.between(GEMM8_ISA_AVX2, GEMM8_ISA_AMX);
    const bool is_planned = static_cast<Kind>(index % kKindCount) == Kind::planned;
    if (!is_planned && gemm8_isa_obstacle(isa) == nullptr) context.isa = isa;
    report(calls[index].fault(context));
    if (random.between(0, 15) == 0) report(run_new_chain(random));
  }
}

int soak(int seconds) {
  Random random;
  std::vector<Call> calls(std::clamp(seconds * 20, 2 * kKindCount, 1000));
  for (size_t index = 0; index < calls.size(); ++index) {
    const auto size = [&] { return random.between(1, 2 << random.between(0, 7)); };
    const int m = size();
    const int n = size();
    calls[index] =
        make_call(static_cast<Kind>(index % kKindCount), m, n, 3 * size() - 2, Context());
  }
  std::vector<std::jthread> callers(kCallers);
  for (int i = 0; i < kCallers; ++i) callers[i] = std::jthread(keep_calling, std::cref(calls), i);
  for (int tenth = 1; tenth <= 10; ++tenth) {
    std::this_thread::sleep_for(std::chrono::milliseconds(seconds * 100));
    Sized<gemm8_host_info> host;
    throw_on_error(gemm8_get_host_info(&host));
    std::printf("%3d%%: %ld calls, %ld wrong; %ld kernels made, %ld cached; %.0f MiB resident\n",
                tenth * 10, call_count.load(), fault_count.load(), host.generated_kernels,
                host.cached_kernels, resident_mib());
    std::fflush(stdout);
  }
  for (std::jthread& caller : callers) caller.request_stop();
  callers.clear();
  return call_count > 0 && fault_count == 0 ? 0 : 1;
}

}  // namespace
}  // namespace gemm8::test

int main(int argc, char** argv) {
  const long seconds = argc == 2 ? std::strtol(argv[1], nullptr, 10) : 600;
  if (argc > 2 || seconds < 1 || seconds > 1000000) {
    std::fprintf(stderr, "usage: %s [SECONDS]\n", argv[0]);
    return 2;
  }
  return gemm8::test::soak(static_cast<int>(seconds));
}
