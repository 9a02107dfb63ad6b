#include "bench/driver/packing.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "bench/driver/library.hpp"

namespace gemm8::driver {
namespace {

using Handle = std::shared_ptr<gemm8_packed>;

template <class Create>
Handle handle_from(const Create& create) {
  gemm8_packed* packed = nullptr;
  require_ok(create(&packed));
  return {packed, gemm8_packed_destroy};
}

Handle through_memory(const Handle& packed) {
  gemm8_packed_info info{.size = sizeof info};
  require_ok(gemm8_packed_get_info(packed.get(), &info));
  std::vector<std::byte> bytes(info.bytes);
  require_ok(gemm8_packed_serialize(packed.get(), bytes.data(), bytes.size()));
  return handle_from(
      [&](auto out) { return gemm8_packed_deserialize(bytes.data(), bytes.size(), 0, out); });
}

Handle through_file(const Handle& packed) {
  const char* directory = std::getenv("TMPDIR");
  std::string path = std::string(directory != nullptr ? directory : "/tmp") + "/gemm8-XXXXXX";
  const int file = mkstemp(path.data());
  if (file < 0) throw std::system_error(errno, std::generic_category(), "cannot create " + path);
  close(file);
  return handle_from([&](auto out) {
    gemm8_status status = gemm8_packed_save(packed.get(), path.c_str());
    if (status == GEMM8_OK) status = gemm8_packed_load(path.c_str(), out);
    unlink(path.c_str());
    return status;
  });
}

Handle delivered(const Handle& packed, Weights way) {
  if (way == Weights::serialized) return through_memory(packed);
  return way == Weights::mapped ? through_file(packed) : packed;
}

}  // namespace

PackedProduct pack(const Problem& problem, const Product& product) {
  const Case& spec = problem.spec;
  PackedProduct result{product.desc};
  if (spec.weights == Weights::plain) return result;
  result.weights = delivered(
      handle_from([&](auto out) { return gemm8_pack(&product.weights, out); }), spec.weights);
  if (spec.shortlist_from > 0) {
    result.weights = handle_from([&](auto out) {
      return gemm8_packed_select(result.weights.get(), product.shortlist.data(),
                                 std::ssize(product.shortlist), out);
    });
  }
  result.desc.packed_b = result.weights.get();
  result.desc.b = {.batch_strides = product.packed_strides.data()};
  if (spec.pack_operands) result.desc.b_scale = result.desc.b_zero_point = {};
  if (product.weights.bias.form != 0) result.desc.epilogue.bias = {};
  return result;
}

Packed<gemm8_convolution_desc> pack_filter(const Problem& problem) {
  Packed<gemm8_convolution_desc> result{problem.convolution};
  if (problem.spec.weights == Weights::plain) return result;
  gemm8_convolution_desc source = problem.convolution;
  gemm8_convolution_desc& without = problem.spec.pack_operands ? result.desc : source;
  without.filter_scale = without.filter_zero_point = {};
  result.weights = delivered(handle_from([&](auto out) { return gemm8_pack_filter(&source, out); }),
                             problem.spec.weights);
  result.desc.filter = nullptr;
  result.desc.packed_filter = result.weights.get();
  return result;
}

}  // namespace gemm8::driver
