#include "graph.hpp"

#include <algorithm>

#include "host_api.hpp"

namespace gemm8::ort {
namespace {

void read_type(Ort::ConstTypeInfo info, Value& value) {
  if (!info || info.GetONNXType() != ONNX_TYPE_TENSOR) return;
  const auto tensor = info.GetTensorTypeAndShapeInfo();
  if (tensor.HasShape()) value.shape = tensor.GetShape();
  switch (tensor.GetElementType()) {
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8:
      value.type = GEMM8_U8;
      break;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8:
      value.type = GEMM8_S8;
      break;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32:
      value.type = GEMM8_S32;
      break;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT:
      value.type = GEMM8_F32;
      break;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16:
      value.type = GEMM8_F16;
      break;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT4:
      value.nibble_type = GEMM8_U8;
      break;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4:
      value.nibble_type = GEMM8_S8;
      break;
    default:
      break;
  }
}

template <class T>
T attribute(const OrtNode* node, const char* name, T value) {
  for (const Ort::ConstOpAttr& candidate : Ort::ConstNode(node).GetAttributes()) {
    if (candidate.GetName() != name) continue;
    if constexpr (std::is_same_v<T, Shape>) {
      Ort::ThrowOnError(candidate.GetValueArray(value));
    } else {
      Ort::ThrowOnError(candidate.GetValue(value));
    }
  }
  return value;
}

}  // namespace

Tensor Value::constant() const {
  Ort::ConstValue tensor;
  Ort::ThrowOnError(Ort::ConstValueInfo(handle).GetInitializer(tensor));
  return {type, tensor.GetTensorTypeAndShapeInfo().GetShape(), tensor.GetTensorRawData()};
}

bool Value::stays_within(const Nodes& nodes) const {
  return !is_graph_output &&
         std::ranges::all_of(consumers, [&](const Node* reader) { return nodes.contains(reader); });
}

int64_t Node::integer(const char* name, int64_t otherwise) const {
  return attribute(handle, name, otherwise);
}
float Node::real(const char* name, float otherwise) const {
  return attribute(handle, name, otherwise);
}
std::string Node::text(const char* name, const char* otherwise) const {
  return attribute<std::string>(handle, name, otherwise);
}
Shape Node::integers(const char* name, const Shape& otherwise) const {
  return attribute(handle, name, otherwise);
}

std::optional<float> float_constant(const Value* value) {
  if (!value || !value->is_constant || !value->is_scalar() || !is_float(value->type)) return {};
  return values_of<float>(value->constant())[0];
}

Graph::Graph(const OrtGraph* graph) {
  std::vector<Ort::ConstNode> handles = Ort::ConstGraph(graph).GetNodes();
  std::ranges::sort(handles, {}, [](const Ort::ConstNode& handle) { return handle.GetId(); });
  for (const Ort::ConstNode& handle : handles) {
    Node& node = nodes_.emplace_back();
    node.handle = handle;
    const std::string domain = handle.GetDomain();
    node.op = (domain.empty() ? "" : domain + ".") + handle.GetOperatorType();
    for (const auto& list : {handle.GetInputs(), handle.GetImplicitInputs()}) {
      for (const Ort::ConstValueInfo& input : list) {
        Value* value = add_value(input);
        node.inputs.push_back(value);
        if (value) value->consumers.push_back(&node);
      }
    }
    for (const Ort::ConstValueInfo& output : handle.GetOutputs()) {
      Value* value = add_value(output);
      node.outputs.push_back(value);
      if (value) value->producer = &node;
    }
  }
  for (const Ort::ConstValueInfo& output : Ort::ConstGraph(graph).GetOutputs()) {
    add_value(output)->is_graph_output = true;
  }
}

Value* Graph::add_value(const OrtValueInfo* handle) {
  if (!handle) return nullptr;
  const Ort::ConstValueInfo info(handle);
  Value*& value = by_name_[info.GetName()];
  if (value) return value;
  value = &values_.emplace_back();
  value->id = static_cast<int>(values_.size()) - 1;
  value->handle = handle;
  read_type(info.TypeInfo(), *value);
  value->is_constant = info.IsConstantInitializer();
  if (value->is_constant && !value->shape) value->shape = value->constant().shape;
  return value;
}

}  // namespace gemm8::ort
