// What test-backend-ops leaves out. GGML_BACKEND_PATH names the backend.
#include <ggml-cpp.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <gemm8/gemm8.hpp>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr int64_t kDepth = 512, kColumns = 200;

template <class T>
std::vector<T> contents(const ggml_tensor* tensor) {
  std::vector<T> values(ggml_nbytes(tensor) / sizeof(T));
  ggml_backend_tensor_get(tensor, values.data(), 0, ggml_nbytes(tensor));
  return values;
}

// Holds weights and inputs as llama.cpp does, and runs graphs through ggml's scheduler.
class Backend : public testing::Test {
 protected:
  static void SetUpTestSuite() { ggml_backend_load_all(); }

  void SetUp() override {
    for (const char* name : {"GEMM8_HOST", "GEMM8", "CPU"}) {
      backends_.emplace_back(ggml_backend_init_by_name(name, nullptr));
      ASSERT_NE(backends_.back(), nullptr) << name;
    }
  }

  ggml_context* context() { return context_.get(); }
  ggml_backend_t host() { return backends_[0].get(); }
  ggml_backend_t gemm8() { return backends_[1].get(); }
  ggml_backend_t cpu() { return backends_[2].get(); }

  template <class T>
  ggml_tensor* place(ggml_backend_t backend, ggml_tensor* tensor, const std::vector<T>& values) {
    ggml_backend_buffer_type_t type = ggml_backend_get_default_buffer_type(backend);
    ggml_backend_buffer_t buffer =
        ggml_backend_buft_alloc_buffer(type, ggml_backend_buft_get_alloc_size(type, tensor));
    buffers_.emplace_back(buffer);
    if (ggml_is_quantized(tensor->type)) {
      ggml_backend_buffer_set_usage(buffer, GGML_BACKEND_BUFFER_USAGE_WEIGHTS);
    }
    ggml_backend_tensor_alloc(buffer, tensor, ggml_backend_buffer_get_base(buffer));
    ggml_backend_tensor_set(tensor, values.data(), 0, ggml_nbytes(tensor));
    return tensor;
  }

  std::vector<float> floats(int64_t count) {
    std::vector<float> values(count);
    for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(random_);
    return values;
  }

  std::vector<std::byte> blocks(ggml_type type, int64_t rows) {
    std::vector<std::byte> bytes(ggml_row_size(type, kDepth) * rows);
    ggml_quantize_chunk(type, floats(kDepth * rows).data(), bytes.data(), 0, rows, kDepth, nullptr);
    return bytes;
  }

  ggml_tensor* weights(ggml_backend_t backend, ggml_type type,
                       const std::vector<std::byte>& bytes) {
    const auto count = static_cast<int64_t>(bytes.size() / ggml_row_size(type, kDepth) / kColumns);
    return place(backend, ggml_new_tensor_3d(context(), type, kDepth, kColumns, count), bytes);
  }

  ggml_tensor* input(const std::vector<float>& rows) {
    const int64_t count = std::ssize(rows) / kDepth;
    return place(cpu(), ggml_new_tensor_2d(context(), GGML_TYPE_F32, kDepth, count), rows);
  }

  // Each of the rows uses the next two ids.
  ggml_tensor* mixture(const std::vector<std::byte>& experts, const std::vector<float>& rows,
                       const std::vector<int32_t>& ids) {
    const int64_t count = std::ssize(ids) / 2;
    return ggml_mul_mat_id(
        context(), weights(gemm8(), GGML_TYPE_Q4_0, experts),
        ggml_reshape_3d(context(), input(rows), kDepth, 1, count),
        place(cpu(), ggml_new_tensor_2d(context(), GGML_TYPE_I32, 2, count), ids));
  }

  ggml_status compute(ggml_tensor* result) {
    ggml_cgraph* graph = ggml_new_graph(context());
    ggml_build_forward_expand(graph, result);
    std::array order = {host(), gemm8(), cpu()};
    scheduler_.reset(ggml_backend_sched_new(order.data(), nullptr, order.size(),
                                            GGML_DEFAULT_GRAPH_SIZE, false, true));
    return ggml_backend_sched_graph_compute(scheduler_.get(), graph);
  }

  std::vector<float> run(ggml_tensor* result, ggml_backend_t expected) {
    EXPECT_EQ(compute(result), GGML_STATUS_SUCCESS);
    EXPECT_EQ(ggml_backend_sched_get_tensor_backend(scheduler_.get(), result), expected);
    return contents<float>(result);
  }

  void set_threads(int count) {
    ggml_backend_reg_t registry = ggml_backend_dev_backend_reg(ggml_backend_get_device(host()));
    reinterpret_cast<ggml_backend_set_n_threads_t>(
        ggml_backend_reg_get_proc_address(registry, "ggml_backend_set_n_threads"))(host(), count);
  }

 private:
  std::mt19937 random_;
  ggml_context_ptr context_{ggml_init({.mem_size = 16 << 20, .no_alloc = true})};
  std::vector<ggml_backend_ptr> backends_;
  std::vector<ggml_backend_buffer_ptr> buffers_;
  ggml_backend_sched_ptr scheduler_;
};

std::vector<float> product(const char* type, const std::byte* blocks, size_t bytes,
                           const float* rows, int64_t m) {
  const auto packed = gemm8::Packed::gguf(kDepth, kColumns, type, blocks, bytes);
  std::vector<float> result(m * kColumns);
  gemm8::Matmul(m, gemm8::row_major(rows), packed, gemm8::row_major(result.data())).run();
  return result;
}

TEST_F(Backend, GivesTheLibrarysBytesOnTheHostsThreads) {
  const auto bytes = blocks(GGML_TYPE_Q4_K, kColumns);
  const auto rows = floats(kDepth * 300);
  const auto expected = product("Q4_K", bytes.data(), bytes.size(), rows.data(), 300);
  ggml_tensor* packed = weights(gemm8(), GGML_TYPE_Q4_K, bytes);
  for (const int threads : {1, 3}) {
    set_threads(threads);
    EXPECT_EQ(run(ggml_mul_mat(context(), packed, input(rows)), host()), expected);
    gemm8::Sized<gemm8_call_info> call;
    ASSERT_EQ(gemm8_get_last_call(&call), GEMM8_OK);
    EXPECT_EQ(call.threads, threads);
  }
}

TEST_F(Backend, CopiesNoOperand) {
  ggml_tensor* packed = weights(gemm8(), GGML_TYPE_Q8_0, blocks(GGML_TYPE_Q8_0, kColumns));
  ggml_tensor* before = ggml_neg(context(), input(floats(kDepth)));
  ggml_tensor* middle = ggml_mul_mat(context(), packed, before);
  ggml_tensor* after = ggml_neg(context(), middle);
  run(after, cpu());
  // The scheduler puts a copy in the place of the operand.
  EXPECT_EQ(middle->src[0], packed);
  EXPECT_EQ(middle->src[1], before);
  EXPECT_EQ(after->src[0], middle);
}

TEST_F(Backend, TakesLittleMoreMemoryThanTheFile) {
  for (const ggml_type type : {GGML_TYPE_Q4_0, GGML_TYPE_Q8_0, GGML_TYPE_Q3_K, GGML_TYPE_Q6_K}) {
    const ggml_tensor* tensor = ggml_new_tensor_3d(context(), type, 2048, 768, 8);
    EXPECT_LE(
        ggml_backend_buft_get_alloc_size(ggml_backend_get_default_buffer_type(gemm8()), tensor),
        ggml_nbytes(tensor) * 105 / 100);
  }
}

TEST_F(Backend, MultipliesFromTheTensorsOwnMemory) {
  ggml_tensor* first = weights(gemm8(), GGML_TYPE_Q4_0, blocks(GGML_TYPE_Q4_0, kColumns));
  ggml_tensor* second = weights(gemm8(), GGML_TYPE_Q4_0, blocks(GGML_TYPE_Q4_0, kColumns));
  ggml_tensor* row = input(floats(kDepth));
  std::copy_n(static_cast<std::byte*>(second->data), ggml_backend_buffer_get_size(second->buffer),
              static_cast<std::byte*>(first->data));
  const auto expected = run(ggml_mul_mat(context(), second, row), host());
  EXPECT_EQ(run(ggml_mul_mat(context(), first, row), host()), expected);
}

TEST_F(Backend, ReadsAndWritesAnyRangeOfGgmlsLayout) {
  auto bytes = blocks(GGML_TYPE_Q5_K, 3 * kColumns);
  ggml_tensor* packed = weights(gemm8(), GGML_TYPE_Q5_K, bytes);
  // From inside the first matrix to inside the third.
  const size_t offset = bytes.size() / 6 + 1, size = bytes.size() * 2 / 3;
  std::copy_n(blocks(GGML_TYPE_Q5_K, 3 * kColumns).data() + offset, size, &bytes[offset]);
  ggml_backend_tensor_set(packed, &bytes[offset], offset, size);
  ggml_backend_tensor_memset(packed, 7, 5, 11);
  std::fill_n(&bytes[5], 11, std::byte{7});
  EXPECT_EQ(contents<std::byte>(packed), bytes);
  ggml_backend_buffer_clear(packed->buffer, 1);
  EXPECT_EQ(contents<std::byte>(packed), std::vector(bytes.size(), std::byte{1}));
}

TEST_F(Backend, LeavesAViewOfItsWeightsToTheCpu) {
  const auto bytes = blocks(GGML_TYPE_Q8_0, kColumns);
  ggml_tensor* row = input(floats(kDepth));
  const auto with_weights_on = [&](ggml_backend_t backend) {
    ggml_tensor* all = weights(backend, GGML_TYPE_Q8_0, bytes);
    ggml_tensor* some = ggml_view_2d(context(), all, kDepth, 50, all->nb[1], 30 * all->nb[1]);
    return run(ggml_mul_mat(context(), some, row), cpu());
  };
  EXPECT_EQ(with_weights_on(gemm8()), with_weights_on(cpu()));
}

TEST_F(Backend, LeavesWeightsInHostMemoryToTheCpu) {
  ggml_tensor* plain = weights(cpu(), GGML_TYPE_Q4_0, blocks(GGML_TYPE_Q4_0, kColumns));
  ggml_tensor* result = ggml_mul_mat(context(), plain, input(floats(kDepth)));
  run(result, cpu());
  ggml_cgraph* graph = ggml_new_graph(context());
  ggml_build_forward_expand(graph, result);
  EXPECT_EQ(ggml_backend_graph_compute(host(), graph), GGML_STATUS_FAILED);
}

TEST_F(Backend, LooksUpTheCpusRows) {
  const std::vector<int32_t> ids = {kColumns - 1, 0, 17, 17};
  const auto bytes = blocks(GGML_TYPE_Q6_K, kColumns);
  ggml_tensor* list = place(cpu(), ggml_new_tensor_1d(context(), GGML_TYPE_I32, 4), ids);
  EXPECT_EQ(run(ggml_get_rows(context(), weights(gemm8(), GGML_TYPE_Q6_K, bytes), list), host()),
            run(ggml_get_rows(context(), weights(cpu(), GGML_TYPE_Q6_K, bytes), list), cpu()));
}

TEST_F(Backend, PassesNanOnInItsRowAlone) {
  ggml_tensor* packed = weights(gemm8(), GGML_TYPE_Q4_0, blocks(GGML_TYPE_Q4_0, kColumns));
  for (const float special : {NAN, INFINITY}) {
    auto rows = floats(3 * kDepth);
    rows[kDepth + 77] = special;
    const auto result = run(ggml_mul_mat(context(), packed, input(rows)), host());
    for (int64_t i = 0; i < 3 * kColumns; ++i) ASSERT_EQ(std::isnan(result[i]), i / kColumns == 1);
  }
}

TEST_F(Backend, SendsEachRowToItsExperts) {
  constexpr int64_t kExperts = 5, kRows = 80;  // enough for the threads to share the copying
  const auto experts = blocks(GGML_TYPE_Q4_0, kExperts * kColumns);
  const size_t bytes = experts.size() / kExperts;
  const auto rows = floats(kRows * kDepth);
  std::vector<int32_t> ids;
  std::vector<float> expected;
  for (int32_t use = 0; use < 2 * kRows; ++use) {
    const int32_t id = ids.emplace_back(use * use % 7 - 1);  // -1, 0, 1 or 3
    const auto row = id < 0
                         ? std::vector<float>(kColumns)
                         : product("Q4_0", &experts[id * bytes], bytes, &rows[use / 2 * kDepth], 1);
    expected.insert(expected.end(), row.begin(), row.end());
  }
  set_threads(3);
  EXPECT_EQ(run(mixture(experts, rows, ids), host()), expected);
}

TEST_F(Backend, RefusesAnExpertOrARowThatIsNotThere) {
  const auto experts = blocks(GGML_TYPE_Q4_0, 2 * kColumns);
  testing::internal::CaptureStderr();
  EXPECT_EQ(compute(mixture(experts, floats(kDepth), {0, 2})), GGML_STATUS_FAILED);
  EXPECT_NE(testing::internal::GetCapturedStderr().find("expert 2 of 2"), std::string::npos);
  ggml_tensor* table = weights(gemm8(), GGML_TYPE_Q4_0, blocks(GGML_TYPE_Q4_0, kColumns));
  ggml_tensor* id = ggml_new_tensor_1d(context(), GGML_TYPE_I32, 1);
  place(cpu(), id, std::vector<int32_t>{kColumns});
  EXPECT_EQ(compute(ggml_get_rows(context(), table, id)), GGML_STATUS_FAILED);
}

}  // namespace
