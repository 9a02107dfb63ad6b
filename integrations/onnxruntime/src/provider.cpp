// The tables of functions that ONNX Runtime calls, and the library's two entries.
#include <memory>
#include <string>

#include "fused_node.hpp"
#include "host_api.hpp"
#include "partition.hpp"

namespace gemm8::ort {
namespace {

constexpr const char* kName = "gemm8";

// No exception may reach the host.
template <class Function>
OrtStatus* guarded(Function function) noexcept {
  try {
    function();
    return nullptr;
  } catch (const std::exception& error) {
    const bool is_input = dynamic_cast<const std::invalid_argument*>(&error) != nullptr;
    return Ort::GetApi().CreateStatus(is_input ? ORT_INVALID_ARGUMENT : ORT_FAIL,
                                      (std::string("gemm8: ") + error.what()).c_str());
  }
}

struct Kernel : OrtNodeComputeInfo {
  FusedNode node;

  explicit Kernel(FusedNode given) : OrtNodeComputeInfo{kApiVersion}, node(std::move(given)) {
    CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
      *state = nullptr;
      return nullptr;
    };
    ReleaseState = [](OrtNodeComputeInfo*, void*) {};
    Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
      return guarded([&] { static_cast<Kernel*>(self)->node.compute(context); });
    };
  }
};

struct Provider : OrtEp {
  Settings settings;
  WeightStore store;

  explicit Provider(const Settings& given) : OrtEp{kApiVersion}, settings(given) {
    GetName = [](const OrtEp*) noexcept { return kName; };
    GetCapability = [](OrtEp* self, const OrtGraph* graph, OrtEpGraphSupportInfo* info) noexcept {
      return guarded([&] { static_cast<Provider*>(self)->claim(Graph(graph), info); });
    };
    Compile = [](OrtEp* self, const OrtGraph** parts, const OrtNode** fused, size_t count,
                 OrtNodeComputeInfo** kernels, OrtNode**) noexcept {
      return guarded([&] { static_cast<Provider*>(self)->compile(parts, fused, count, kernels); });
    };
    ReleaseNodeComputeInfos = [](OrtEp*, OrtNodeComputeInfo** kernels, size_t count) noexcept {
      for (size_t i = 0; i < count; ++i) delete static_cast<Kernel*>(kernels[i]);
    };
  }

  void claim(const Graph& graph, OrtEpGraphSupportInfo* info) const {
    const OrtNodeFusionOptions options = {kApiVersion, /*drop_constant_initializers=*/true};
    for (const std::vector<const Node*>& nodes : choose_nodes(graph, settings)) {
      std::vector<const OrtNode*> handles;
      handles.reserve(nodes.size());
      for (const Node* node : nodes) handles.push_back(node->handle);
      Ort::ThrowOnError(Ort::GetEpApi().EpGraphSupportInfo_AddNodesToFuse(
          info, handles.data(), handles.size(), &options));
    }
  }

  void compile(const OrtGraph** parts, const OrtNode** fused, size_t count,
               OrtNodeComputeInfo** kernels) {
    std::vector<std::unique_ptr<Kernel>> made(count);
    for (size_t i = 0; i < count; ++i) {
      made[i] =
          std::make_unique<Kernel>(FusedNode(parts[i], Ort::ConstNode(fused[i]), settings, store));
    }
    for (size_t i = 0; i < count; ++i) kernels[i] = made[i].release();
  }
};

struct Factory : OrtEpFactory {
  Factory() : OrtEpFactory{kApiVersion} {
    GetName = GetVendor = [](const OrtEpFactory*) noexcept { return kName; };
    GetVendorId = [](const OrtEpFactory*) noexcept { return uint32_t{0}; };
    GetVersion = [](const OrtEpFactory*) noexcept { return gemm8_version(); };
    GetSupportedDevices = offer_cpu;
    CreateEp = [](OrtEpFactory*, const OrtHardwareDevice* const*, const OrtKeyValuePairs* const*,
                  size_t, const OrtSessionOptions* options, const OrtLogger*, OrtEp** ep) noexcept {
      return guarded([&] { *ep = std::make_unique<Provider>(read_settings(options)).release(); });
    };
    ReleaseEp = [](OrtEpFactory*, OrtEp* ep) noexcept { delete static_cast<Provider*>(ep); };

    // The provider works in the host's memory, so the host adds no copies around its nodes.
    CreateAllocator = [](OrtEpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                         OrtAllocator** allocator) noexcept { return none(allocator); };
    ReleaseAllocator = [](OrtEpFactory*, OrtAllocator*) noexcept {};
    CreateDataTransfer = [](OrtEpFactory*, OrtDataTransferImpl** transfer) noexcept {
      return none(transfer);
    };
    IsStreamAware = [](const OrtEpFactory*) noexcept { return false; };
  }

  template <class T>
  static OrtStatus* none(T** result) {
    *result = nullptr;
    return nullptr;
  }

  static OrtStatus* offer_cpu(OrtEpFactory* self, const OrtHardwareDevice* const* devices,
                              size_t count, OrtEpDevice** offered, size_t room,
                              size_t* offered_count) noexcept {
    *offered_count = 0;
    for (size_t i = 0; i < count && room > 0; ++i) {
      if (Ort::GetApi().HardwareDevice_Type(devices[i]) != OrtHardwareDeviceType_CPU) continue;
      *offered_count = 1;
      return Ort::GetEpApi().CreateEpDevice(self, devices[i], nullptr, nullptr, offered);
    }
    return nullptr;
  }
};

}  // namespace
}  // namespace gemm8::ort

extern "C" {

GEMM8_API OrtStatus* CreateEpFactories(const char*, const OrtApiBase* host, const OrtLogger*,
                                       OrtEpFactory** factories, size_t room, size_t* count) {
  using namespace gemm8::ort;
  const OrtApi* api = host->GetApi(kApiVersion);
  if (!api) {
    return host->GetApi(1)->CreateStatus(ORT_FAIL, "gemm8 needs ONNX Runtime 1.24 or later");
  }
  Ort::InitApi(api);
  *count = 0;
  return guarded([&] {
    if (room > 0) factories[(*count)++] = new Factory;
  });
}

GEMM8_API OrtStatus* ReleaseEpFactory(OrtEpFactory* factory) {
  delete static_cast<gemm8::ort::Factory*>(factory);
  return nullptr;
}
}
