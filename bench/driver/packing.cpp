#include "bench/driver/packing.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace gemm8::driver {
namespace {

using Handle = std::shared_ptr<gemm8_packed>;

template <class Create>
Handle handle_from(const Api& api, const Create& create) {
  gemm8_packed* packed = nullptr;
  api.check(create(&packed));
  return {packed, api.packed_destroy};
}

Handle through_memory(const Api& api, const Handle& packed) {
  gemm8_packed_info info{.size = sizeof info};
  api.check(api.packed_get_info(packed.get(), &info));
  std::vector<std::byte> bytes(info.bytes);
  api.check(api.packed_serialize(packed.get(), bytes.data(), bytes.size()));
  return handle_from(
      api, [&](auto out) { return api.packed_deserialize(bytes.data(), bytes.size(), 0, out); });
}

Handle through_file(const Api& api, const Handle& packed) {
  const char* directory = std::getenv("TMPDIR");
  std::string path = std::string(directory != nullptr ? directory : "/tmp") + "/gemm8-XXXXXX";
  const int file = mkstemp(path.data());
  if (file < 0) throw std::system_error(errno, std::generic_category(), "cannot create " + path);
  close(file);
  return handle_from(api, [&](auto out) {
    gemm8_status status = api.packed_save(packed.get(), path.c_str());
    if (status == GEMM8_OK) status = api.packed_load(path.c_str(), out);
    unlink(path.c_str());
    return status;
  });
}

Handle delivered(const Api& api, const Handle& packed, Weights way) {
  if (way == Weights::serialized) return through_memory(api, packed);
  return way == Weights::mapped ? through_file(api, packed) : packed;
}

}  // namespace

PackedProduct pack(const Api& api, const Problem& problem, const Product& product) {
  const Case& spec = problem.spec;
  PackedProduct result{product.desc};
  if (spec.weights == Weights::plain) return result;
  result.weights =
      delivered(api, handle_from(api, [&](auto out) { return api.pack(&product.weights, out); }),
                spec.weights);
  if (spec.shortlist_from > 0) {
    result.weights = handle_from(api, [&](auto out) {
      return api.packed_select(result.weights.get(), product.shortlist.data(),
                               std::ssize(product.shortlist), out);
    });
  }
  result.desc.packed_b = result.weights.get();
  result.desc.b = {.batch_strides = product.packed_strides.data()};
  if (spec.pack_operands) result.desc.b_scale = result.desc.b_zero_point = {};
  if (product.weights.bias.form != 0) result.desc.epilogue.bias = {};
  return result;
}

Packed<gemm8_convolution_desc> pack_filter(const Api& api, const Problem& problem) {
  Packed<gemm8_convolution_desc> result{problem.convolution};
  if (problem.spec.weights == Weights::plain) return result;
  gemm8_convolution_desc source = problem.convolution;
  gemm8_convolution_desc& without = problem.spec.pack_operands ? result.desc : source;
  without.filter_scale = without.filter_zero_point = {};
  result.weights =
      delivered(api, handle_from(api, [&](auto out) { return api.pack_filter(&source, out); }),
                problem.spec.weights);
  result.desc.filter = nullptr;
  result.desc.packed_filter = result.weights.get();
  return result;
}

}  // namespace gemm8::driver
