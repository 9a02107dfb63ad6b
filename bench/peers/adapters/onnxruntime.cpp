#include "bench/peers/adapters/onnxruntime.hpp"

#include <onnxruntime_cxx_api.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

#include "bench/peers/adapters/plain_blocks.hpp"

namespace gemm8::peers::onnxruntime {
namespace {

constexpr const char* kContribDomain = "com.microsoft";

const Ort::Env& environment() {
  static const Ort::Env shared = [] {
    setenv("ORT_DISABLE_TELEMETRY", "1", 1);  // NOLINT(concurrency-mt-unsafe): nothing else reads
    Ort::Env env(ORT_LOGGING_LEVEL_ERROR, "gemm8");
    env.DisableTelemetryEvents();
    return env;
  }();
  return shared;
}

struct Tensor {
  const void* data;
  gemm8_type type;
  std::vector<int64_t> shape;

  [[nodiscard]] ONNXTensorElementDataType element_type() const {
    static const std::map<gemm8_type, ONNXTensorElementDataType> types = {
        {GEMM8_U8, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8},
        {GEMM8_S8, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8},
        {GEMM8_S32, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32},
        {GEMM8_F32, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT}};
    require(types.contains(type), "the ONNX Runtime adapter lacks this type");
    return types.at(type);
  }

  [[nodiscard]] size_t bytes() const {
    size_t total = type == GEMM8_U8 || type == GEMM8_S8 ? 1 : 4;
    for (const int64_t size : shape) total *= size;
    return total;
  }

  [[nodiscard]] Ort::ValueInfo info(const std::string& name) const {
    const Ort::TensorTypeAndShapeInfo tensor(element_type(), shape);
    return Ort::ValueInfo(name, Ort::TypeInfo::CreateTensorInfo(tensor.GetConst()).GetConst());
  }

  [[nodiscard]] Ort::Value view() const {
    const auto cpu = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);
    return Ort::Value::CreateTensor(cpu, const_cast<void*>(data), bytes(), shape.data(),
                                    shape.size(), element_type());
  }
};

template <typename Matrix>
Tensor dense(const Matrix& matrix, int64_t rows, int64_t columns) {
  const Strides strides = strides_of(matrix, columns);
  require(strides.row == columns && strides.column == 1, "ONNX Runtime's tensors are dense");
  return {matrix.data, matrix.type, {rows, columns}};
}

// A graph in which each node feeds the next.
class Chain {
 public:
  std::string input(const Tensor& tensor) {
    return inputs_.emplace(fresh_name(), tensor).first->first;
  }

  std::string constant(const Tensor& tensor) {
    Ort::Value copy =
        Ort::Value::CreateTensor(Ort::AllocatorWithDefaultOptions(), tensor.shape.data(),
                                 tensor.shape.size(), tensor.element_type());
    std::memcpy(copy.GetTensorMutableRawData(), tensor.data, tensor.bytes());
    std::string name = fresh_name();
    graph_.AddInitializer(name, copy, false);
    return name;
  }

  std::string constant(float value) { return constant({&value, GEMM8_F32, {}}); }

  // The result of the node before, if there is one, is the first input.
  void add(const std::string& op, const char* domain, std::vector<std::string> inputs,
           const std::map<std::string, int64_t>& integers = {}) {
    if (!result_.empty()) inputs.insert(inputs.begin(), result_);
    result_ = fresh_name();
    std::vector<Ort::OpAttr> attributes;
    attributes.reserve(integers.size());
    for (const auto& [name, value] : integers) {
      attributes.emplace_back(name.c_str(), &value, 1, ORT_OP_ATTR_INT);
    }
    Ort::Node node(op, domain, op + result_, inputs, {result_}, attributes);
    graph_.AddNode(node);
    method_ += (method_.empty() ? "" : ", ") + op;
  }

  Call finish(const Tensor& output, int threads) && {
    std::vector<Ort::ValueInfo> inputs;
    std::vector<Ort::ValueInfo> outputs;
    for (const auto& [name, tensor] : inputs_) inputs.push_back(tensor.info(name));
    outputs.push_back(output.info(result_));
    graph_.SetInputs(inputs);
    graph_.SetOutputs(outputs);
    Ort::Model model({{"", 21}, {kContribDomain, 1}});
    model.AddGraph(graph_);

    Ort::SessionOptions settings;
    settings.SetIntraOpNumThreads(threads).SetGraphOptimizationLevel(ORT_ENABLE_ALL);
    // The workers spin from one call to the next, and sleep soon after the last.
    settings.AddConfigEntry("session.intra_op.spin_duration_us", "2000");
    struct Bound {
      Ort::Session session;
      Ort::IoBinding binding{session};
      Ort::RunOptions options;
    };
    const auto bound = std::make_shared<Bound>(Bound{{environment(), model, settings}});
    for (const auto& [name, tensor] : inputs_)
      bound->binding.BindInput(name.c_str(), tensor.view());
    bound->binding.BindOutput(result_.c_str(), output.view());
    return {[bound] { bound->session.Run(bound->options, bound->binding); }, method_};
  }

 private:
  std::string fresh_name() { return std::to_string(names_++); }

  Ort::Graph graph_;
  std::map<std::string, Tensor> inputs_;
  std::string result_;
  std::string method_;
  int names_ = 0;
};

void add_post_op(Chain& chain, const gemm8_post_op& op, int64_t m, int64_t n) {
  if (op.op == GEMM8_OP_RELU) {
    chain.add("Relu", "", {});
  } else if (op.op == GEMM8_OP_GELU_TANH) {
    chain.add("FastGelu", kContribDomain, {});
  } else if (op.op == GEMM8_OP_CLIP) {
    chain.add("Clip", "", {chain.constant(op.alpha), chain.constant(op.beta)});
  } else {
    require(op.op == GEMM8_OP_ADD && op.operand.form == GEMM8_MATRIX && !present(op.operand2),
            "the ONNX Runtime adapter lacks this post-op");
    chain.add("Add", "", {chain.input(dense(op.operand, m, n))});
  }
}

}  // namespace

std::string version() { return Ort::GetVersionString(); }

Call prepare(const gemm8_matmul_desc& desc, const Options& options) {
  const gemm8_epilogue& epilogue = desc.epilogue;
  require(desc.a.type == GEMM8_U8 || desc.b.type == GEMM8_S8, "ONNX Runtime has no s8 x u8");
  require(desc.batch_rank == 0 && !present(desc.a_scale) && !present(desc.a_zero_point) &&
              !present(desc.b_zero_point) && !present(epilogue.offset) && epilogue.accumulate == 0,
          "the ONNX Runtime adapter lacks batches, zero points and offsets");
  environment();
  Chain chain;
  const std::string a = chain.input(dense(desc.a, desc.m, desc.k));
  const Tensor weights = dense(desc.b, desc.k, desc.n);
  const std::string b =
      options.weights == Weights::kAsGiven ? chain.input(weights) : chain.constant(weights);
  if (is_bare(desc)) {
    chain.add("MatMulInteger", "", {a, b});
  } else {
    require(desc.c.type == GEMM8_F32, "MatMulIntegerToFloat gives f32");
    const auto vector = [&](const gemm8_operand& operand) {
      require(operand.form == GEMM8_PER_COLUMN && operand.type == GEMM8_F32,
              "the ONNX Runtime adapter needs an f32 scale and bias per column");
      return chain.constant({operand.data, GEMM8_F32, {desc.n}});
    };
    chain.add("MatMulIntegerToFloat", kContribDomain,
              {a, b, chain.constant(1), vector(desc.b_scale), "", "", vector(epilogue.bias)});
    for (int i = 0; i < epilogue.post_op_count; ++i) {
      add_post_op(chain, epilogue.post_ops[i], desc.m, desc.n);
    }
  }
  return std::move(chain).finish(dense(desc.c, desc.m, desc.n), options.threads);
}

Call prepare(const gemm8_matmul_desc& desc, const gemm8_pack_desc& tensor, const Options& options) {
  constexpr int64_t kBlock = PlainBlocks::kSize;
  const PlainBlocks blocks(tensor, false);
  const int64_t groups = desc.k / kBlock;
  environment();
  Chain chain;
  chain.add(
      "MatMulNBits", kContribDomain,
      {chain.input(dense(desc.a, desc.m, desc.k)),
       chain.constant({blocks.codes.data(), GEMM8_U8, {desc.n, groups, kBlock * blocks.bits / 8}}),
       chain.constant({blocks.scales.data(), GEMM8_F32, {desc.n, groups}})},
      {{"K", desc.k},
       {"N", desc.n},
       {"bits", blocks.bits},
       {"block_size", kBlock},
       {"accuracy_level", 4}});
  return std::move(chain).finish(dense(desc.c, desc.m, desc.n), options.threads);
}

}  // namespace gemm8::peers::onnxruntime
