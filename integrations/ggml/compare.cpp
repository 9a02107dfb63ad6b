// One model in one process, on llama.cpp's own kernels and on gemm8. It prints a row of the table
// that integrations/ggml/bench begins, and fails if the perplexities differ by more than 0.5%.
#include <llama-cpp.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Tokens = std::span<const llama_token>;

constexpr int kWindow = 512, kShortPrompt = 32, kDecodeSteps = 8;
constexpr double kMostPerplexityChange = 0.005;

// llama.cpp says only in its log where it has put the weights.
std::string host_log;

void require(bool condition, const std::string& complaint) {
  if (!condition) throw std::runtime_error(complaint);
}

class Session {
 public:
  Session(const char* path, int threads) {
    host_log.clear();
    model_.reset(llama_model_load_from_file(path, llama_model_default_params()));
    require(model_ != nullptr, host_log);
    llama_context_params parameters = llama_context_default_params();
    parameters.n_ctx = parameters.n_batch = parameters.n_ubatch = kWindow;
    parameters.n_threads = parameters.n_threads_batch = threads;
    context_.reset(llama_init_from_model(model_.get(), parameters));
    require(context_ != nullptr, host_log);
    batch_.reset(llama_batch_ext_init(context_.get()));
    // As llama.cpp's programs do. Otherwise each part of a graph would make a pool of its own.
    ggml_threadpool_params pool = ggml_threadpool_params_default(threads);
    pool_.reset(ggml_threadpool_new(&pool));
    llama_attach_threadpool(context_.get(), pool_.get(), nullptr);
    log_ = host_log;
  }

  bool has_buffer(const std::string& name) const {
    return log_.find(name + " model buffer size") != std::string::npos;
  }

  std::vector<llama_token> tokenize(const std::string& text) const {
    std::vector<llama_token> tokens(4 * text.size() + 2);
    const int count = llama_tokenize(vocabulary(), text.data(), static_cast<int>(text.size()),
                                     tokens.data(), static_cast<int>(tokens.size()), true, false);
    tokens.resize(std::max(count, 0));
    return tokens;
  }

  // Forgets all from `start` on, runs the tokens there, and predicts after the last `outputs`.
  void run(Tokens tokens, llama_pos start = 0, int outputs = 1) {
    llama_memory_seq_rm(llama_get_memory(context_.get()), 0, start, -1);
    llama_batch_ext_clear(batch_.get());
    for (int i = 0; i < std::ssize(tokens); ++i) {
      const llama_pos position = start + i;
      llama_batch_ext_add_token(batch_.get(), 0, tokens[i]);
      llama_batch_ext_set_pos(batch_.get(), i, &position);
      llama_batch_ext_set_output_logits(batch_.get(), i, i >= std::ssize(tokens) - outputs);
    }
    require(llama_process(context_.get(), LLAMA_PROCESS_TYPE_DECODE, batch_.get()) == 0, host_log);
    llama_synchronize(context_.get());
  }

  std::vector<float> log_probabilities(int position) const {
    const float* logits = llama_get_logits_ith(context_.get(), position);
    std::vector<float> values(logits, logits + llama_vocab_n_tokens(vocabulary()));
    const float most = std::ranges::max(values);
    double sum = 0;
    for (const float value : values) sum += std::exp(value - most);
    const auto total = static_cast<float>(most + std::log(sum));
    for (float& value : values) value -= total;
    return values;
  }

 private:
  const llama_vocab* vocabulary() const { return llama_model_get_vocab(model_.get()); }

  template <class T>
  using Owned = std::unique_ptr<T, void (*)(T*)>;

  Owned<ggml_threadpool> pool_{nullptr, ggml_threadpool_free};
  llama_model_ptr model_;
  llama_context_ptr context_;
  Owned<llama_batch_ext> batch_{nullptr, llama_batch_ext_free};
  std::string log_;
};

// llama.cpp's, then gemm8's.
template <class T>
using Pair = std::array<T, 2>;

// As llama-perplexity does, this scores the second half of each window.
bool report_quality(const Pair<Session*>& sessions, Tokens tokens, int windows) {
  Pair<double> loss{};
  double divergence = 0, count = 0;
  for (; windows > 0; --windows, tokens = tokens.subspan(kWindow)) {
    for (Session* session : sessions) session->run(tokens.first(kWindow), 0, kWindow / 2);
    for (int position = kWindow / 2; position < kWindow; ++position, ++count) {
      const auto theirs = sessions[0]->log_probabilities(position);
      const auto ours = sessions[1]->log_probabilities(position);
      loss[0] -= theirs[tokens[position + 1]];
      loss[1] -= ours[tokens[position + 1]];
      for (size_t i = 0; i < ours.size(); ++i) {
        divergence += std::exp(theirs[i]) * (theirs[i] - ours[i]);
      }
    }
  }
  const double change = std::expm1((loss[1] - loss[0]) / count);
  std::printf(" %.2f, %+.2f%% | %.4f |", std::exp(loss[0] / count), 100 * change,
              divergence / count);
  return std::abs(change) <= kMostPerplexityChange;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// The two take turns, so that a change in the machine's speed meets both.
template <class Work>
void report_speed(const Pair<Session*>& sessions, int passes, int tokens, Work&& work) {
  const auto seconds = [&](Session* session) {
    const auto start = std::chrono::steady_clock::now();
    work(*session);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  for (Session* session : sessions) work(*session);  // to warm up
  std::vector<double> rates, ratios;
  for (int pass = 0; pass < passes; ++pass) {
    const double theirs = seconds(sessions[0]), ours = seconds(sessions[1]);
    rates.push_back(tokens / theirs);
    ratios.push_back(theirs / ours);
  }
  std::printf(" %.0f, **%.2f x** |", median(rates), median(ratios));
}

void report_speeds(const Pair<Session*>& sessions, Tokens tokens, int passes) {
  for (const int length : {kWindow, kShortPrompt}) {
    report_speed(sessions, passes, length, [&](Session& one) { one.run(tokens.first(length)); });
  }
  // These go on from the short prompt.
  report_speed(sessions, 3 * passes, kDecodeSteps, [&](Session& one) {
    for (int i = kShortPrompt; i < kShortPrompt + kDecodeSteps; ++i) {
      one.run(tokens.subspan(i, 1), i);
    }
  });
}

bool compare(std::span<char*> arguments) {
  require(arguments.size() == 6, "the arguments are BACKEND MODEL TEXT THREADS PASSES WINDOWS");
  const char *backend = arguments[0], *model = arguments[1];
  const int threads = std::stoi(arguments[3]), passes = std::stoi(arguments[4]);
  const int windows = std::stoi(arguments[5]);
  std::ostringstream text;
  text << std::ifstream(arguments[2]).rdbuf();

  llama_log_set([](ggml_log_level, const char* line, void*) { host_log += line; }, nullptr);
  llama_backend_init();
  Session theirs(model, threads);  // before the backend exists
  require(ggml_backend_load(backend) != nullptr, host_log);
  Session ours(model, threads);
  require(ours.has_buffer("GEMM8") && !theirs.has_buffer("GEMM8"), "gemm8 took no weights");
  const auto tokens = ours.tokenize(text.str());
  require(std::ssize(tokens) > int64_t{std::max(windows, 1)} * kWindow,
          "the text has only " + std::to_string(tokens.size()) + " tokens");

  std::printf("| %s | %s%s |", std::filesystem::path(model).stem().c_str(),
              ggml_cpu_has_avx512_vnni() ? "AVX512-VNNI"
              : ggml_cpu_has_avx2()      ? "AVX2"
                                         : "no AVX2",
              theirs.has_buffer("CPU_REPACK") ? ", repacked" : "");
  if (passes > 0) report_speeds({&theirs, &ours}, tokens, passes);
  const bool is_close = windows == 0 || report_quality({&theirs, &ours}, tokens, windows);
  std::puts("");
  return is_close;
}

}  // namespace

int main(int argc, char** argv) try {
  return compare({argv + 1, argv + argc}) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 2;
}
