// make_model FILE EXPERTS: writes a small Llama with random weights of several types, tied
// embeddings and a token for each byte.
#include <ggml-cpp.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr int kLayers = 2, kHeads = 4, kWidth = 256, kHidden = 512;
constexpr int kSpecialTokens = 3, kTokens = kSpecialTokens + 256;

class Model {
 public:
  explicit Model(int experts) {
    gguf_set_val_str(file_.get(), "general.architecture", "llama");
    set("context_length", 512);
    set("embedding_length", kWidth);
    set("feed_forward_length", kHidden);
    set("block_count", kLayers);
    set("attention.head_count", kHeads);
    set("expert_count", experts);
    set("expert_used_count", experts / 2);
    gguf_set_val_f32(file_.get(), "llama.attention.layer_norm_rms_epsilon", 1e-5F);
    add_vocabulary();
    add_weights("token_embd", GGML_TYPE_Q6_K, kWidth, kTokens);
    add_norm("output_norm");
    for (int layer = 0; layer < kLayers; ++layer) {
      add_layer("blk." + std::to_string(layer) + ".", experts);
    }
  }

  bool write(const char* path) const { return gguf_write_to_file(file_.get(), path, false); }

 private:
  void set(const std::string& key, int value) {
    gguf_set_val_u32(file_.get(), ("llama." + key).c_str(), value);
  }

  void add_vocabulary() {
    std::vector<const char*> tokens = {"<unk>", "<s>", "</s>"};
    std::array<std::array<char, 8>, 256> bytes{};
    for (unsigned byte = 0; byte < bytes.size(); ++byte) {
      std::snprintf(bytes[byte].data(), bytes[byte].size(), "<0x%02X>", byte);
      tokens.push_back(bytes[byte].data());
    }
    gguf_set_val_str(file_.get(), "tokenizer.ggml.model", "llama");
    gguf_set_arr_str(file_.get(), "tokenizer.ggml.tokens", tokens.data(), tokens.size());
  }

  void add_layer(const std::string& layer, int experts) {
    add_norm(layer + "attn_norm");
    add_weights(layer + "attn_q", GGML_TYPE_Q4_0, kWidth, kWidth);
    add_weights(layer + "attn_k", GGML_TYPE_Q5_1, kWidth, kWidth);
    add_weights(layer + "attn_v", GGML_TYPE_Q8_0, kWidth, kWidth);
    add_weights(layer + "attn_output", GGML_TYPE_F16, kWidth, kWidth);  // left to the CPU
    add_norm(layer + "ffn_norm");
    const std::string suffix = experts > 0 ? "_exps" : "";
    const int count = std::max(experts, 1);
    if (experts > 0) add_weights(layer + "ffn_gate_inp", GGML_TYPE_F32, kWidth, experts);
    add_weights(layer + "ffn_gate" + suffix, GGML_TYPE_Q4_K, kWidth, kHidden, count);
    add_weights(layer + "ffn_up" + suffix, GGML_TYPE_MXFP4, kWidth, kHidden, count);
    add_weights(layer + "ffn_down" + suffix, GGML_TYPE_Q5_K, kHidden, kWidth, count);
  }

  ggml_tensor* add(const std::string& name, ggml_tensor* tensor) {
    gguf_add_tensor(file_.get(), ggml_set_name(tensor, (name + ".weight").c_str()));
    return tensor;
  }

  void add_norm(const std::string& name) {
    ggml_tensor* norm = add(name, ggml_new_tensor_1d(tensors_.get(), GGML_TYPE_F32, kWidth));
    std::fill_n(static_cast<float*>(norm->data), kWidth, 1.0F);
  }

  // Each product keeps its input's size, so that every layer shows in the predictions.
  void add_weights(const std::string& name, ggml_type type, int64_t k, int64_t n, int count = 1) {
    std::normal_distribution<float> normal(0, 1 / std::sqrt(static_cast<float>(k)));
    std::vector<float> values(k * n * count);
    for (float& value : values) value = normal(random_);
    ggml_tensor* weights = add(name, ggml_new_tensor_3d(tensors_.get(), type, k, n, count));
    ggml_quantize_chunk(type, values.data(), weights->data, 0, n * count, k, nullptr);
  }

  gguf_context_ptr file_{gguf_init_empty()};
  ggml_context_ptr tensors_{ggml_init({.mem_size = 64 << 20})};
  std::mt19937 random_;
};

}  // namespace

int main(int argc, char** argv) {
  return argc == 3 && Model(std::stoi(argv[2])).write(argv[1]) ? 0 : 1;
}
