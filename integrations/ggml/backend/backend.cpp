// The entry that ggml loads, and its two devices.
//
// A device has one buffer type, for its weights and its results alike. Weights need gemm8's, but
// results there would each be copied back for the CPU's next operator. So GEMM8 offers that type to
// the model's loader, and GEMM8_HOST runs the same operators with their results in host memory. It
// comes first, which makes ggml's scheduler prefer it.
#include <array>
#include <string_view>

#include "buffer.hpp"
#include "errors.hpp"
#include "operators.hpp"

namespace gemm8::ggml {
namespace {

Operators& operators_of(ggml_backend_t backend) {
  return *static_cast<Operators*>(backend->context);
}

ggml_status compute_graph(ggml_backend_t backend, ggml_cgraph* graph) {
  for (const ggml_tensor* node : std::span(graph->nodes, graph->n_nodes)) {
    if (is_idle(*node) || (node->flags & GGML_TENSOR_FLAG_COMPUTE) == 0) continue;
    const ggml_status status = status_of(*node, [&] {
      if (!can_compute(*node) || !is_ours(node->src[0]->buffer->buft)) {
        throw std::invalid_argument("it is no product or lookup on weights in a GEMM8 buffer");
      }
      operators_of(backend).compute(*node);
    });
    if (status != GGML_STATUS_SUCCESS) return status;
  }
  return GGML_STATUS_SUCCESS;
}

constexpr ggml_backend_i kBackend = {
    .get_name = [](ggml_backend_t backend) { return ggml_backend_dev_name(backend->device); },
    .free =
        [](ggml_backend_t backend) {
          delete &operators_of(backend);
          delete backend;
        },
    .graph_compute = compute_graph,
};

ggml_backend_t make_backend(ggml_backend_dev_t device, const char* /*parameters*/) {
  static ggml_guid guid = {0x9c, 0x41, 0x7e, 0x08, 0xd3, 0x5a, 0x4b, 0x6f,
                           0xa1, 0x27, 0xe8, 0x90, 0x3d, 0xc4, 0x15, 0xb2};
  return new ggml_backend{&guid, kBackend, device, new Operators};
}

// A device's context is its buffer type.
ggml_backend_buffer_type_t buffer_type_of(ggml_backend_dev_t device) {
  return static_cast<ggml_backend_buffer_type_t>(device->context);
}

bool is_host(ggml_backend_dev_t device) { return !is_ours(buffer_type_of(device)); }

bool supports_operator(ggml_backend_dev_t device, const ggml_tensor* node) {
  if (is_idle(*node)) return true;
  if (!can_compute(*node)) return false;
  // Weights without memory yet will get the device's own kind.
  ggml_backend_buffer_t buffer = node->src[0]->buffer;
  return is_ours(buffer != nullptr ? buffer->buft : buffer_type_of(device));
}

constexpr ggml_backend_device_i kDevice = {
    .get_name = [](ggml_backend_dev_t device) { return is_host(device) ? "GEMM8_HOST" : "GEMM8"; },
    .get_description = [](ggml_backend_dev_t) { return gemm8_isa_name(gemm8_get_isa()); },
    .get_memory = [](ggml_backend_dev_t, size_t* free, size_t* total) { *free = *total = 0; },
    .get_type = [](ggml_backend_dev_t) { return GGML_BACKEND_DEVICE_TYPE_ACCEL; },
    .get_props =
        [](ggml_backend_dev_t device, ggml_backend_dev_props* properties) {
          *properties = {.name = ggml_backend_dev_name(device),
                         .description = ggml_backend_dev_description(device),
                         .type = ggml_backend_dev_type(device)};
        },
    .init_backend = make_backend,
    .get_buffer_type = buffer_type_of,
    .supports_op = supports_operator,
    .supports_buft =
        [](ggml_backend_dev_t device, ggml_backend_buffer_type_t type) {
          return is_ours(type) || (is_host(device) && ggml_backend_buft_is_host(type));
        },
};

void set_threads(ggml_backend_t backend, int count) { operators_of(backend).set_threads(count); }

struct Registry {
  Registry();

  ggml_backend_reg entry;
  std::array<ggml_backend_device, 2> devices;
  ggml_backend_buffer_type buffer_type;
};

constexpr ggml_backend_reg_i kRegistry = {
    .get_name = [](ggml_backend_reg_t) { return "GEMM8"; },
    .get_device_count =
        [](ggml_backend_reg_t entry) {
          return static_cast<Registry*>(entry->context)->devices.size();
        },
    .get_device =
        [](ggml_backend_reg_t entry, size_t index) {
          return &static_cast<Registry*>(entry->context)->devices[index];
        },
    .get_proc_address =
        [](ggml_backend_reg_t, const char* name) {
          const bool is_setter = name == std::string_view("ggml_backend_set_n_threads");
          return is_setter ? reinterpret_cast<void*>(set_threads) : nullptr;
        },
};

Registry::Registry()
    : entry{GGML_BACKEND_API_VERSION, kRegistry, this},
      devices{{{kDevice, &entry, ggml_backend_cpu_buffer_type()}, {kDevice, &entry, &buffer_type}}},
      buffer_type{kBufferType, &devices[1], nullptr} {}

}  // namespace
}  // namespace gemm8::ggml

extern "C" GEMM8_API ggml_backend_reg_t ggml_backend_init() {
  // ggml's tables and operator numbers have changed without a change of its api_version.
  if (ggml_version() != std::string_view(GEMM8_TESTED_GGML)) {
    GGML_LOG_ERROR("gemm8: this backend was built for ggml %s, but the program has ggml %s\n",
                   GEMM8_TESTED_GGML, ggml_version());
    return nullptr;
  }
  if (gemm8_get_isa() == GEMM8_ISA_PORTABLE) {
    GGML_LOG_ERROR("gemm8: ggml's own kernels are faster without AVX2 (%s)\n",
                   gemm8_isa_obstacle(GEMM8_ISA_AVX2));
    return nullptr;
  }
  static gemm8::ggml::Registry registry;
  return &registry.entry;
}
