// What the libraries bring into a program that has neither OpenMP nor cpuinfo, as this one has not.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <link.h>
#include <sched.h>
#include <sys/wait.h>

#include <set>
#include <thread>

#include "gemm8/gemm8.hpp"
#include "tests/guest/process.hpp"
#include "tests/support/paths.hpp"

namespace gemm8::test {
namespace {

// File names up to ".so".
std::set<std::string> loaded_libraries() {
  std::set<std::string> names;
  const auto add = [](dl_phdr_info* library, size_t /*size*/, void* data) {
    const std::string name = std::filesystem::path(library->dlpi_name).filename();
    static_cast<std::set<std::string>*>(data)->insert(name.substr(0, name.find(".so")));
    return 0;
  };
  dl_iterate_phdr(add, &names);
  return names;
}

bool is_openmp_loaded() {
  const std::set<std::string> names = loaded_libraries();
  return names.contains("libgomp") || names.contains("libomp");
}

int allowed_cpus() {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof mask, &mask);
  return CPU_COUNT(&mask);
}

template <class Function>
Function* symbol(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

class Loading : public testing::Test {
 protected:
  // As LD_PRELOAD would have it.
  void load() {
    ASSERT_FALSE(is_openmp_loaded());
    library_ = dlopen(binary_path("libgemm8_blas.so").c_str(), RTLD_NOW | RTLD_GLOBAL);
    ASSERT_NE(library_, nullptr) << dlerror();
  }

  // A product with enough work for several threads. Says whether it was right.
  bool multiply(int threads) const {
    constexpr int kSide = 300;
    const std::vector<uint8_t> ones(kSide * kSide, 1);
    std::vector<int32_t> c(ones.size());
    const Matmul desc(kSide, kSide, kSide, row_major(ones.data()), row_major(ones.data()),
                      row_major(c.data()));
    Context context;
    context.num_threads = threads;
    return symbol<decltype(gemm8_matmul)>(library_, "gemm8_matmul")(&desc, &context) == GEMM8_OK &&
           c == std::vector<int32_t>(c.size(), kSide);
  }

  bool child_gets_threads() const {
    const pid_t child = fork();
    if (child == 0) {
      alarm(600);
      _exit(!multiply(2) ? 2 : thread_count() > 1 ? 1 : 0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) != 2) << status;
    return WEXITSTATUS(status) == 1;
  }

 private:
  void* library_ = nullptr;
};

TEST_F(Loading, NeedsNoFurtherLibraryUntilThreadsAreUsed) {
  GEMM8_IN_NEW_PROCESS();
  std::set<std::string> expected = loaded_libraries();
  expected.insert({"libgemm8", "libgemm8_blas", "libm", "libgcc_s", "libstdc++"});
  load();
  EXPECT_TRUE(multiply(1));
  EXPECT_EQ(loaded_libraries(), expected);
}

TEST_F(Loading, ThreadsAddNothingToTheGlobalScope) {
  GEMM8_IN_NEW_PROCESS();
  load();
  const int64_t before = thread_count();
  EXPECT_TRUE(multiply(2));
  EXPECT_GT(thread_count(), before);
  EXPECT_EQ(dlerror(), nullptr);
  for (const char* name : {"GOMP_parallel", "omp_get_thread_num", "cpuinfo_initialize"}) {
    EXPECT_EQ(dlsym(RTLD_DEFAULT, name), nullptr) << name;
  }
}

TEST_F(Loading, PinsNoThreadOfTheHost) {
  GEMM8_IN_NEW_PROCESS("OMP_PROC_BIND=true");
  const int cpus = allowed_cpus();
  if (cpus == 1) GTEST_SKIP() << "there is one CPU anyway";
  load();
  const auto check = [&] {
    EXPECT_TRUE(multiply(2));
    EXPECT_EQ(allowed_cpus(), cpus);
  };
  check();
  std::thread(check).join();
}

TEST_F(Loading, ObeysARuntimeThatArrivesLaterInALocalScope) {
  GEMM8_IN_NEW_PROCESS();
  if (allowed_cpus() == 1) GTEST_SKIP() << "there is one CPU anyway";
  load();
  EXPECT_TRUE(multiply(2));
  const char* other = loaded_libraries().contains("libgomp") ? "libomp.so.5" : "libgomp.so.1";
  void* runtime = dlopen(other, RTLD_NOW | RTLD_LOCAL);
  if (runtime == nullptr) GTEST_SKIP() << "there is no second runtime: " << dlerror();
  // A new thread has no workers yet.
  std::thread([&] {
    const int64_t before = thread_count();
    symbol<void(int)>(runtime, "omp_set_num_threads")(1);
    EXPECT_TRUE(multiply(0));
    EXPECT_EQ(thread_count(), before);
    symbol<void(int)>(runtime, "omp_set_num_threads")(2);
    EXPECT_TRUE(multiply(0));
    EXPECT_GT(thread_count(), before);
  }).join();
}

TEST_F(Loading, AChildGetsThreadsUntilItsParentHasUsedThem) {
  GEMM8_IN_NEW_PROCESS();
  if (is_sanitized()) GTEST_SKIP() << "sanitizers have threads of their own";
  load();
  EXPECT_TRUE(child_gets_threads());
  std::thread([] {}).join();  // as importing NumPy would
  EXPECT_TRUE(child_gets_threads());
  EXPECT_TRUE(multiply(2));
  EXPECT_FALSE(child_gets_threads());
}

}  // namespace
}  // namespace gemm8::test
