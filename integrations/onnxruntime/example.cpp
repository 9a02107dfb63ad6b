// example PLUGIN MODEL COLUMNS: runs a model of one input and one output on gemm8. It reads rows of
// binary floats from standard input, and writes the result likewise.
#include <onnxruntime_cxx_api.h>

#include <cstdio>
#include <string>
#include <vector>

namespace {

constexpr int kThreads = 2;

Ort::Session open_on_gemm8(Ort::Env& env, const char* plugin, const char* model) {
  env.RegisterExecutionProviderLibrary("gemm8", plugin);  // once in a process
  std::vector<Ort::ConstEpDevice> devices;
  for (const Ort::ConstEpDevice& device : env.GetEpDevices()) {
    if (std::string(device.EpName()) == "gemm8") devices.push_back(device);
  }
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(kThreads);
  Ort::KeyValuePairs settings;
  settings.Add("threads", std::to_string(kThreads).c_str());
  options.AppendExecutionProvider_V2(env, devices, settings);
  return {env, model, options};
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4 || std::stol(argv[3]) < 1) {
    throw std::invalid_argument("usage: example PLUGIN MODEL COLUMNS");
  }
  Ort::Env env;
  Ort::Session session = open_on_gemm8(env, argv[1], argv[2]);

  std::vector<float> x;
  for (float value = 0; std::fread(&value, sizeof value, 1, stdin) == 1;) x.push_back(value);
  const int64_t columns = std::stol(argv[3]);
  const int64_t shape[] = {static_cast<int64_t>(x.size()) / columns, columns};
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const Ort::Value input = Ort::Value::CreateTensor(memory, x.data(), x.size(), shape, 2);

  const std::string names[] = {session.GetInputNames().at(0), session.GetOutputNames().at(0)};
  const char *input_name = names[0].c_str(), *output_name = names[1].c_str();
  const auto y = session.Run(Ort::RunOptions(), &input_name, &input, 1, &output_name, 1);
  std::fwrite(y[0].GetTensorRawData(), 1, y[0].GetTensorSizeInBytes(), stdout);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
