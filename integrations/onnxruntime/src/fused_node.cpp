#include "fused_node.hpp"

#include <algorithm>

#include "arithmetic.hpp"
#include "partition.hpp"
#include "run.hpp"
#include "simplify.hpp"

namespace gemm8::ort {
namespace {

class HostMemory final : public Memory {
 public:
  HostMemory(Ort::KernelContext host, const OrtMemoryInfo& cpu, const std::vector<int>& outputs)
      : host_(host), cpu_(cpu), outputs_(outputs) {}

  std::shared_ptr<void> allocate(int64_t bytes) override {
    if (!arena_) arena_ = host_.GetAllocator(cpu_);
    return {arena_.Alloc(bytes),
            [arena = static_cast<OrtAllocator*>(arena_)](void* data) { arena->Free(arena, data); }};
  }

  void* output(int value, const Shape& shape) override {
    const auto found = std::ranges::find(outputs_, value);
    if (found == outputs_.end()) return nullptr;
    return host_.GetOutput(found - outputs_.begin(), shape).GetTensorMutableRawData();
  }

 private:
  Ort::KernelContext host_;
  const OrtMemoryInfo& cpu_;
  const std::vector<int>& outputs_;
  Ort::Allocator arena_{nullptr};
};

void run_in_host_pool(void* kernel_context, int32_t count, void (*task)(void*, int32_t),
                      void* task_data) {
  auto call = [=](size_t index) { task(task_data, static_cast<int32_t>(index)); };
  const auto trampoline = [](void* data, size_t index) {
    (*static_cast<decltype(call)*>(data))(index);
  };
  Ort::KernelContext(static_cast<OrtKernelContext*>(kernel_context))
      .ParallelFor(trampoline, count, 0, &call);
}

// A quantizer is in the fused node only if its readers can do its work.
Layer with_own_quantizer(const Match& match) {
  Layer layer = match.layer;
  if (const Node* quantizer = dynamic_quantizer(match)) {
    layer.input = operand_of(quantizer->input(0));
    layer.is_dynamic = true;
    layer.input_scale = layer.input_zero_point = {};
  }
  return layer;
}

}  // namespace

FusedNode::FusedNode(const OrtGraph* part, Ort::ConstNode fused, const Settings& settings,
                     WeightStore& store)
    : threads_(settings.threads) {
  const Graph graph(part);
  value_count_ = graph.values().size();
  for (const Ort::ConstValueInfo& input : fused.GetInputs()) {
    const Value& value = graph.value(input.GetName());
    inputs_.push_back({value.id, value.type});
  }
  for (const Ort::ConstValueInfo& output : fused.GetOutputs()) {
    outputs_.push_back(graph.value(output.GetName()).id);
  }
  for (const Group& group : form_groups(graph, find_matches(graph, settings))) {
    for (const Match& match : group) {
      stages_.push_back({with_own_quantizer(match), store.store(match.pack())});
      simplify(stages_.back().layer);
    }
  }

  // Backwards, the first reader of a value is its last, and the fused node's inputs remain.
  std::vector<bool> is_needed(value_count_);
  for (const int value : outputs_) is_needed[value] = true;
  std::vector<bool> is_read(value_count_);
  for (size_t i = stages_.size(); i-- > 0;) {
    Stage& stage = stages_[i];
    is_needed[stage.layer.output] = false;
    for (const int value : stage.layer.reads()) {
      if (!is_read[value]) stage.last_reads.push_back(value);
      is_read[value] = is_needed[value] = true;
    }
  }
  for (const Input& input : inputs_) is_needed[input.value] = false;
  if (std::ranges::count(is_needed, true) > 0) {
    throw std::logic_error("the layers of " + fused.GetName() + " do not cover its nodes");
  }
}

void FusedNode::compute(OrtKernelContext* kernel_context) const {
  const Ort::KernelContext host(kernel_context);
  Context context;
  context.num_threads = threads_;
  context.parallel_for = run_in_host_pool;
  context.user_data = kernel_context;
  HostMemory memory(host, *static_cast<const OrtMemoryInfo*>(cpu_), outputs_);
  Run run(value_count_, memory, context);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Ort::ConstValue input = host.GetInput(i);
    ONNXTensorElementDataType type{};
    Ort::Value::Shape axes{};
    input.GetTensorElementTypeAndShapeDataReference(type, axes);
    run.set(inputs_[i].value, {inputs_[i].type, Shape(axes.shape, axes.shape + axes.shape_len),
                               input.GetTensorRawData()});
  }
  for (const Stage& stage : stages_) {
    run.run(stage.layer, stage.weights.packed);
    for (const int value : stage.last_reads) run.release(value);
  }
}

}  // namespace gemm8::ort
