#include "bench/peers/adapters/ggml.hpp"

#include <dlfcn.h>
#include <ggml-cpu.h>
#include <strings.h>

// The builds share their names, so one is chosen as the program runs.
#define GGML(name) reinterpret_cast<decltype(&ggml_##name)>(entry("ggml_" #name))

namespace gemm8::peers::ggml {
namespace {

std::string build = "native";

void* entry(const char* name) {
  static void* const library =
      dlopen((GEMM8_GGML_DIR "/" + build + "/bin/libggml-cpu.so").c_str(), RTLD_NOW | RTLD_LOCAL);
  void* found = library != nullptr ? dlsym(library, name) : nullptr;
  if (found == nullptr) throw std::runtime_error(dlerror());  // NOLINT(concurrency-mt-unsafe)
  return found;
}

ggml_type type_named(const char* name) {
  for (int i = 0; i < GGML_TYPE_COUNT; ++i) {
    const char* known = GGML(type_name)(static_cast<ggml_type>(i));
    if (known != nullptr && strcasecmp(known, name) == 0) return static_cast<ggml_type>(i);
  }
  throw Unsupported("it lacks this type");
}

// Gives the product's weights their memory, if that kind of buffer can serve the product.
std::shared_ptr<ggml_backend_buffer> place_weights(ggml_tensor* product, Weights weights) {
  auto* const registry = GGML(backend_cpu_reg)();
  auto* const device = GGML(backend_reg_dev_get)(registry, 0);
  const auto repacking_kinds = reinterpret_cast<ggml_backend_dev_get_extra_bufts_t>(
      GGML(backend_reg_get_proc_address)(registry, "ggml_backend_dev_get_extra_bufts"));
  const ggml_backend_buffer_type_t plain[] = {GGML(backend_cpu_buffer_type)(), nullptr};
  ggml_tensor* const b = product->src[0];
  for (const auto* kind = weights == Weights::kAsGiven ? plain : repacking_kinds(device);
       *kind != nullptr; ++kind) {
    std::shared_ptr<ggml_backend_buffer> buffer(
        GGML(backend_buft_alloc_buffer)(*kind, GGML(backend_buft_get_alloc_size)(*kind, b)),
        GGML(backend_buffer_free));
    if (!buffer) throw std::bad_alloc();
    b->buffer = buffer.get();
    const bool serves = GGML(backend_dev_supports_op)(device, product);
    b->buffer = nullptr;
    if (!serves) continue;
    GGML(backend_tensor_alloc)(buffer.get(), b, GGML(backend_buffer_get_base)(buffer.get()));
    return buffer;
  }
  throw Unsupported("it does not repack this type");
}

}  // namespace

void choose_build(const std::string& name) { build = name; }

std::string version() { return GGML(version)(); }

Call prepare(const gemm8_matmul_desc& desc, const gemm8_pack_desc& tensor, const Options& options) {
  GGML(cpu_init)();
  const size_t room = 3 * GGML(tensor_overhead)() + GGML(graph_overhead)();
  const std::shared_ptr<ggml_context> context(GGML(init)({room, nullptr, true}), GGML(free));
  ggml_tensor* b = GGML(new_tensor_2d)(context.get(), type_named(tensor.gguf_type), desc.k, desc.n);
  ggml_tensor* a = GGML(new_tensor_2d)(context.get(), GGML_TYPE_F32, desc.k, desc.m);
  ggml_tensor* c = GGML(mul_mat)(context.get(), b, a);
  a->data = const_cast<void*>(desc.a.data);
  c->data = desc.c.data;
  const auto weights = place_weights(c, options.weights);
  GGML(backend_tensor_set)(b, tensor.b.data, 0, tensor.gguf_bytes);

  ggml_cgraph* graph = GGML(new_graph)(context.get());
  GGML(build_forward_expand)(graph, c);
  ggml_threadpool_params settings = GGML(threadpool_params_default)(options.threads);
  const std::shared_ptr<ggml_threadpool> pool(GGML(threadpool_new)(&settings),
                                              GGML(threadpool_free));
  ggml_cplan plan = GGML(graph_plan)(graph, options.threads, pool.get());
  const std::shared_ptr<void> work = allocate(plan.work_size);
  plan.work_data = static_cast<uint8_t*>(work.get());
  auto run = [context, weights, pool, work, graph, plan, compute = GGML(graph_compute)]() mutable {
    if (compute(graph, &plan) != GGML_STATUS_SUCCESS) throw std::runtime_error("ggml failed");
  };
  return {run, GGML(backend_buffer_name)(weights.get())};
}

}  // namespace gemm8::peers::ggml
