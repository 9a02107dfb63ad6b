#include "bench/driver/loaded.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <deque>
#include <memory>
#include <utility>

#include "bench/driver/bare_gemm.hpp"
#include "bench/driver/case/read.hpp"
#include "bench/driver/library.hpp"
#include "gemm8/impl.h"

namespace gemm8::driver {
namespace {

// As their manuals declare them. MKL's is that of its usual interface, with 32-bit sizes.
using DnnlGemm = int(char, char, char, int64_t, int64_t, int64_t, float, const void*, int64_t,
                     uint8_t, const void*, int64_t, int8_t, float, int32_t*, int64_t,
                     const int32_t*);
using MklGemm = void(int, int, int, int, int, int, int, float, const void*, int, int8_t,
                     const void*, int, int8_t, float, int32_t*, int, const int32_t*);
constexpr int32_t kNoOffset = 0;

template <class Function>
Function* find(void* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(library, name));
}

void check_status(gemm8_status status) {
  if (status == GEMM8_UNSUPPORTED) throw Unsupported("the implementation declined it");
  if (status != GEMM8_OK) throw std::runtime_error("the call returned " + std::to_string(status));
}

Prepare from_matmul(decltype(&gemm8_impl_matmul) matmul) {
  return [matmul](Problem& problem, const gemm8_context& context) -> Run {
    require_plain_product(problem.spec);
    return [matmul, &problem, context] {
      for (const Product& product : problem.products) check_status(matmul(&product.desc, &context));
    };
  };
}

Prepare from_kernel(decltype(&gemm8_impl_u8s8s32) kernel, decltype(&gemm8_impl_pack) pack) {
  return from_bare_gemm([=](const BareGemm& g) -> Run {
    require_support(!g.trans_a && !g.trans_b && g.a_zero_point == 0 && g.b_zero_point == 0,
                    "gemm8_impl_u8s8s32 takes no transposes or zero points");
    const auto packed_b = [=] {
      if (pack == nullptr) return std::shared_ptr<int8_t>();
      std::shared_ptr<int8_t> packed(pack(g.k, g.n, g.b, g.ldb), std::free);
      if (!packed) check_status(GEMM8_UNSUPPORTED);
      return packed;
    };
    return [=, early = g.may_pack ? packed_b() : nullptr] {
      const std::shared_ptr<int8_t> b = early ? early : packed_b();
      check_status(kernel(g.m, g.n, g.k, g.a, g.lda, b ? b.get() : g.b, g.ldb, g.c, g.ldc));
    };
  });
}

Prepare from_dnnl(DnnlGemm* gemm) {
  return from_bare_gemm([=](const BareGemm& g) -> Run {
    require_support(std::in_range<uint8_t>(g.a_zero_point) && std::in_range<int8_t>(g.b_zero_point),
                    "oneDNN's zero points have the types of their matrices");
    return [=] {
      const int status = gemm(g.trans_a ? 'T' : 'N', g.trans_b ? 'T' : 'N', 'F', g.m, g.n, g.k, 1,
                              g.a, g.lda, static_cast<uint8_t>(g.a_zero_point), g.b, g.ldb,
                              static_cast<int8_t>(g.b_zero_point), 0, g.c, g.ldc, &kNoOffset);
      if (status != 0) throw std::runtime_error("the call returned " + std::to_string(status));
    };
  });
}

Prepare from_mkl(MklGemm* gemm) {
  return from_bare_gemm([=](const BareGemm& g) -> Run {
    constexpr int kRowMajor = 101, kNoTranspose = 111, kTranspose = 112, kFixedOffset = 173;
    // MKL adds its offsets to the operands.
    require_support(
        std::in_range<int8_t>(-g.a_zero_point) && std::in_range<int8_t>(-g.b_zero_point),
        "MKL's offsets are 8 bits wide");
    require_support(std::in_range<int>(std::max({g.lda, g.ldb, g.ldc})),
                    "MKL's sizes have 32 bits");
    return [=] {
      gemm(kRowMajor, g.trans_a ? kTranspose : kNoTranspose, g.trans_b ? kTranspose : kNoTranspose,
           kFixedOffset, static_cast<int>(g.m), static_cast<int>(g.n), static_cast<int>(g.k), 1,
           g.a, static_cast<int>(g.lda), static_cast<int8_t>(-g.a_zero_point), g.b,
           static_cast<int>(g.ldb), static_cast<int8_t>(-g.b_zero_point), 0, g.c,
           static_cast<int>(g.ldc), &kNoOffset);
    };
  });
}

// These entries have no argument for it, so --threads goes to whichever runtime the library has.
Prepare with_thread_limit(void* library, const Prepare& prepare) {
  return [=](Problem& problem, const gemm8_context& context) {
    for (const char* name :
         {"omp_set_num_threads", "MKL_Set_Num_Threads", "gemm8_set_num_threads"}) {
      if (auto* set = find<void(int)>(library, name)) set(context.num_threads);
    }
    return prepare(problem, context);
  };
}

const Api& api_of(void* library, const std::string& path) {
  static std::deque<Api> loaded;
  Api& api = loaded.emplace_back();
  const auto load = [&]<class Function>(Function*& entry, const char* name) {
    entry = find<Function>(library, name);
    if (entry == nullptr) throw InputError(path + ": this libgemm8 lacks " + name);
  };
#define GEMM8_DRIVER_LOAD(name) load(api.name, "gemm8_" #name);
  GEMM8_DRIVER_ENTRIES(GEMM8_DRIVER_LOAD)
#undef GEMM8_DRIVER_LOAD
  return api;
}

}  // namespace

// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): it loses track of std::function's memory
Implementation load_implementation(const std::string& path) {
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the driver has no other thread yet
  if (handle == nullptr) throw InputError(path + ": cannot be loaded: " + dlerror());
  const auto plain = [&](const Prepare& prepare) {
    return Implementation{path, with_thread_limit(handle, prepare)};
  };
  // A search also covers what the library links to, so the more particular entries come first.
  if (auto* matmul = find<decltype(gemm8_impl_matmul)>(handle, "gemm8_impl_matmul")) {
    return plain(from_matmul(matmul));
  }
  if (auto* kernel = find<decltype(gemm8_impl_u8s8s32)>(handle, "gemm8_impl_u8s8s32")) {
    auto* pack = find<decltype(gemm8_impl_pack)>(handle, "gemm8_impl_pack");
    return {path, with_thread_limit(handle, from_kernel(kernel, pack)), nullptr, true};
  }
  if (auto* gemm = find<DnnlGemm>(handle, "dnnl_gemm_u8s8s32")) return plain(from_dnnl(gemm));
  if (auto* gemm = find<MklGemm>(handle, "cblas_gemm_s8u8s32")) return plain(from_mkl(gemm));
  if (dlsym(handle, "gemm8_matmul") != nullptr) return library(api_of(handle, path), path);
  throw InputError(path +
                   ": exports none of gemm8_impl_u8s8s32, gemm8_impl_matmul, dnnl_gemm_u8s8s32, "
                   "cblas_gemm_s8u8s32 and gemm8_matmul; include gemm8/impl.h");
}
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

}  // namespace gemm8::driver
