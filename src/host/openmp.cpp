#include "src/host/openmp.hpp"

#include <mutex>

#include "src/os/affinity.hpp"
#include "src/os/cancellation.hpp"
#include "src/os/libraries.hpp"
#include "src/os/process.hpp"

// A runtime that is linked into the program statically has no table of symbols to search. Weak
// references find it, and do not ask for one.
extern "C" {
// NOLINTNEXTLINE(readability-identifier-naming)
[[gnu::weak]] void GOMP_parallel(void (*)(void*), void*, unsigned, unsigned);
[[gnu::weak]] int omp_get_thread_num();
[[gnu::weak]] int omp_get_num_threads();
[[gnu::weak]] int omp_get_max_threads();
[[gnu::weak]] int omp_in_parallel();
[[gnu::weak]] int omp_get_proc_bind();
[[gnu::weak]] int omp_get_num_procs();
}

namespace gemm8::detail {

#ifdef GEMM8_USES_OPENMP
constexpr bool kHasOpenMp = true;
#else
constexpr bool kHasOpenMp = false;
#endif

constinit std::atomic<bool> may_use_openmp{kHasOpenMp};

namespace {

// Python's wheels add a hash to these names.
constexpr std::string_view kRuntimeNames[] = {"libgomp.", "libgomp-", "libiomp5", "libomp.",
                                              "libomp-"};

// The compiler's own comes first.
#ifdef __clang__
constexpr const char* kRuntimesToOpen[] = {"libomp.so.5", "libomp.so", "libgomp.so.1"};
#else
constexpr const char* kRuntimesToOpen[] = {"libgomp.so.1", "libomp.so.5", "libomp.so"};
#endif

// From the worst to the best. A runtime gives way only to one from a better source, so each record
// is written once, and calls that still hold the earlier one come to no harm.
enum Source { kNone, kOpenedHere, kLocalScope, kGlobalScope, kSourceCount };

// Whoever finds this lock taken goes on without it, since its holder may be waiting for the loader.
constinit std::mutex search_mutex;
constinit OpenMp runtimes[kSourceCount]{};
constinit Source current_source = kNone;
constinit Library opened_here;
constinit bool has_tried_to_open = false;
constinit uint64_t loads_at_last_search = UINT64_MAX;
constinit bool may_child_use_openmp = false;

bool adopt(const OpenMp& runtime, Source source) {
  if (runtime.parallel == nullptr || runtime.get_thread_num == nullptr ||
      runtime.get_num_threads == nullptr || runtime.get_max_threads == nullptr ||
      runtime.in_parallel == nullptr || runtime.get_proc_bind == nullptr ||
      runtime.get_num_procs == nullptr) {
    return false;
  }
  runtimes[source] = runtime;
  current_source = source;
  known_openmp.store(&runtimes[source], std::memory_order_release);
  return true;
}

// All from one library, since a process may have several runtimes.
bool adopt(Library library, Source source) {
  OpenMp runtime{.was_opened_here = source == kOpenedHere};
  library.find("GOMP_parallel", runtime.parallel);
  library.find("omp_get_thread_num", runtime.get_thread_num);
  library.find("omp_get_num_threads", runtime.get_num_threads);
  library.find("omp_get_max_threads", runtime.get_max_threads);
  library.find("omp_in_parallel", runtime.in_parallel);
  library.find("omp_get_proc_bind", runtime.get_proc_bind);
  library.find("omp_get_num_procs", runtime.get_num_procs);
  if (adopt(runtime, source)) return true;
  library.close();
  return false;
}

void search_process() {
  if (current_source == kGlobalScope) return;
  const uint64_t loads = count_library_loads();
  if (loads == loads_at_last_search) return;
  loads_at_last_search = loads;
  const NoCancellation no_cancellation;
  if (adopt(Library::global_provider_of("GOMP_parallel"), kGlobalScope)) return;
  const OpenMp linked{GOMP_parallel,   omp_get_thread_num, omp_get_num_threads, omp_get_max_threads,
                      omp_in_parallel, omp_get_proc_bind,  omp_get_num_procs,   false};
  if (adopt(linked, kGlobalScope) || current_source == kLocalScope) return;
  adopt(Library::find_loaded(kRuntimeNames, opened_here), kLocalScope);
}

void open_runtime() {
  has_tried_to_open = true;
  const NoCancellation no_cancellation;
  // As it loads, a runtime counts this thread's CPUs, and under OMP_PROC_BIND it pins the thread.
  const KeptAffinity kept;
  take_main_threads_affinity();
  for (const char* name : kRuntimesToOpen) {
    const Library library = Library::open_locally(name);
    if (!adopt(library, kOpenedHere)) continue;
    opened_here = library;
    return;
  }
}

const OpenMp* find(bool may_open) {
  if (!may_use_openmp.load(std::memory_order_relaxed)) return nullptr;
  if (const std::unique_lock lock(search_mutex, std::try_to_lock); lock) {
    search_process();
    if (may_open && current_source == kNone && !has_tried_to_open) open_runtime();
    has_looked_for_openmp.store(true, std::memory_order_release);
  }
  return known_openmp.load(std::memory_order_acquire);
}

// At load: the parent may start OpenMP's workers without ever calling this library.
[[gnu::constructor]] void watch_for_fork() {
  if (!kHasOpenMp) return;
  const auto before = [] {
    search_mutex.lock();
    if (!may_use_openmp) return;
    may_child_use_openmp = !may_have_other_threads();
    if (may_child_use_openmp) return;
    search_process();
    may_child_use_openmp = current_source == kNone;
  };
  const auto in_child = [] {
    if (!may_child_use_openmp) may_use_openmp = false;
    search_mutex.unlock();
  };
  on_fork(
      before, [] { search_mutex.unlock(); }, in_child);
}

}  // namespace

const OpenMp* find_openmp() noexcept { return find(false); }

const OpenMp* find_or_open_openmp() noexcept { return find(true); }

}  // namespace gemm8::detail
