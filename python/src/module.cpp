// gemm8._core: the C API on NumPy arrays. The Python package around it chooses types and layouts.
#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <numeric>

#include "python/src/gil.hpp"
#include "python/src/tensors.hpp"
#include "python/src/views.hpp"

namespace gemm8::python {
namespace {

namespace nb = nanobind;

// _core.pyi names the members of these.
using PostOp = std::tuple<gemm8_op, float, float, OptionalInput, OptionalInput>;
using Epilogue = std::tuple<OptionalInput, bool, OptionalInput, std::vector<PostOp>, OptionalInput,
                            OptionalInput>;
using Scaling = std::tuple<OptionalInput, OptionalInput>;
using Quantization = std::array<int32_t, 4>;
using Execution = std::array<int32_t, 2>;
using Axis = std::tuple<int64_t, int64_t, int64_t, int64_t, int64_t, int64_t>;
using Geometry = std::tuple<int64_t, int64_t, int64_t, int64_t, gemm8_padding, std::vector<Axis>>;

gemm8_quantization quantization_of(const Quantization& q) { return {q[0], q[1], q[2], q[3]}; }

void set_scaling(Views& views, const Scaling& scaling, const std::string& prefix,
                 gemm8_operand& scale, gemm8_operand& zero_point) {
  scale = views.operand(std::get<0>(scaling), prefix + "scale");
  zero_point = views.operand(std::get<1>(scaling), prefix + "zero_point");
}

template <class Call>
void run(Call& call, Views& views, const Epilogue& epilogue, const Execution& execution) {
  const auto& [offset, accumulate, bias, post_ops, c_scale, c_zero_point] = epilogue;
  call.epilogue.offset = views.operand(offset, "offset");
  call.epilogue.accumulate = accumulate ? 1 : 0;
  call.epilogue.bias = views.operand(bias, "bias");
  for (const auto& [op, alpha, beta, operand, operand2] : post_ops) {
    const std::string name = "post_ops[" + std::to_string(call.post_ops.size()) + "].operand";
    call.post_ops.push_back(
        {op, alpha, beta, views.operand(operand, name), views.operand(operand2, name + "2")});
  }
  call.epilogue.c_scale = views.operand(c_scale, "c_scale");
  call.epilogue.c_zero_point = views.operand(c_zero_point, "c_zero_point");
  Context context;
  context.isa = execution[0];
  context.num_threads = execution[1];
  const WithoutGil unlocked;
  call.run(context);
}

void matmul(const Input& a, const OptionalInput& b, const Packed* packed_b, const Output& c,
            int64_t k, const Quantization& a_quantization, bool propagate_nan,
            const Scaling& a_scaling, int64_t a_group, const Scaling& b_scaling,
            const Epilogue& epilogue, const Execution& execution) {
  Views views(shape_of(c));
  const int64_t m = views.rows();
  const int64_t n = views.columns();
  Matmul call(m, n, k, views.matrix(a, m, k, "a"), {}, views.output(c));
  if (b) call.b = views.matrix(*b, k, n, "b");
  if (packed_b != nullptr) {
    call.packed_b = packed_b->get();
    call.b.batch_strides = views.packed_strides(packed_b->info().count);
  }
  call.batch_rank = views.batch_rank();
  call.batch_dims = views.batch_dims();
  call.a_quantization = quantization_of(a_quantization);
  call.propagate_nan = propagate_nan ? 1 : 0;
  Shape groups = shape_of(c);
  groups.back() = a_group > 0 ? (k + a_group - 1) / a_group : n;
  Views of_groups(groups);
  set_scaling(of_groups, a_scaling, "a_", call.a_scale, call.a_zero_point);
  for (gemm8_operand* operand : {&call.a_scale, &call.a_zero_point}) {
    if (operand->form == GEMM8_MATRIX || operand->form == GEMM8_PER_COLUMN)
      operand->k_group = a_group;
  }
  set_scaling(views, b_scaling, "b_", call.b_scale, call.b_zero_point);
  run(call, views, epilogue, execution);
}

// The package passes post-ops without operands.
void run_layer(Matmul call, const Quantization& quantization, bool propagate_nan,
               const gemm8_operand& bias, const std::vector<PostOp>& post_ops, int32_t threads) {
  call.a_quantization = quantization_of(quantization);
  call.propagate_nan = propagate_nan ? 1 : 0;
  call.epilogue.bias = bias;
  for (const auto& [op, alpha, beta, operand, operand2] : post_ops) {
    call.post_ops.push_back(post_op(op, alpha, beta));
  }
  Context context;
  context.num_threads = threads;
  const WithoutGil unlocked;
  call.run(context);
}

// The package passes dense arrays whose last dimensions are the weights' k and n, with as many rows
// in one as in the other, and a dense bias for each column.
void dense_rows(const Input& x, const Packed& weights, const Output& out,
                const Quantization& quantization, bool propagate_nan, const OptionalInput& bias,
                const std::vector<PostOp>& post_ops, int32_t threads) {
  const int64_t rows =
      std::accumulate(x.shape_ptr(), x.shape_ptr() + x.ndim() - 1, int64_t{1}, std::multiplies());
  const gemm8_type type = type_of(x.dtype(), "x");
  run_layer({rows, {x.data(), type}, weights, {out.data(), type}}, quantization, propagate_nan,
            bias ? gemm8_operand{bias->data(), type_of(bias->dtype(), "bias"), GEMM8_PER_COLUMN}
                 : gemm8_operand{},
            post_ops, threads);
}

// The same for PyTorch's tensors. It gives the result, or None unless they are as described there.
nb::object dense_tensor(nb::handle input, const Packed& weights, const Quantization& quantization,
                        bool propagate_nan, nb::handle bias, const std::vector<PostOp>& post_ops,
                        int32_t threads) {
  const TensorExchange* exchange = TensorExchange::of(input);
  if (exchange == nullptr) return nb::none();
  const gemm8_packed_info info = weights.info();
  const std::optional<DenseTensor> x = exchange->dense_floats(input);
  if (!x || x->shape.back() != info.k) return nb::none();
  gemm8_operand per_column{};
  if (!bias.is_none()) {
    const std::optional<DenseTensor> values = exchange->dense_floats(bias);
    if (!values || values->shape.size() != 1 || values->shape[0] != info.n) return nb::none();
    per_column = {values->data, values->type, GEMM8_PER_COLUMN};
  }
  auto y = std::make_unique<NewTensor>(*x, info.n);
  run_layer({x->rows, {x->data, x->type}, weights, {y->data(), x->type}}, quantization,
            propagate_nan, per_column, post_ops, threads);
  return exchange->to_python(std::move(y));
}

void elementwise(const Input& x, const Output& out, const Scaling& scaling,
                 const Epilogue& epilogue, const Execution& execution) {
  Views views(shape_of(out));
  const int64_t m = views.rows();
  const int64_t n = views.columns();
  Elementwise call(m, n, views.matrix(x, m, n, "x"), views.output(out));
  set_scaling(views, scaling, "", call.scale, call.zero_point);
  run(call, views, epilogue, execution);
}

Convolution convolution_of(const Geometry& geometry) {
  Convolution c;
  std::vector<Axis> axes;
  std::tie(c.batch, c.in_channels, c.out_channels, c.groups, c.padding, axes) = geometry;
  if (axes.size() == 1) axes.emplace(axes.begin(), 1, 1, 1, 1, 0, 0);
  if (axes.size() == 2) axes.emplace(axes.begin());  // all zeros: no depth
  std::tie(c.depth, c.kernel_depth, c.stride_depth, c.dilation_depth, c.pad_front, c.pad_back) =
      axes.at(0);
  std::tie(c.height, c.kernel_height, c.stride_height, c.dilation_height, c.pad_top, c.pad_bottom) =
      axes.at(1);
  std::tie(c.width, c.kernel_width, c.stride_width, c.dilation_width, c.pad_left, c.pad_right) =
      axes.at(2);
  return c;
}

// The package passes only dense filters, of the shape that it put in the geometry.
void set_filter(Convolution& call, const Input& filter) {
  call.filter = filter.data();
  call.filter_type = type_of(filter.dtype(), "filter");
}

void convolution(const Geometry& geometry, const Input& x, const OptionalInput& filter,
                 const Packed* packed_filter, const Output& out,
                 const Quantization& input_quantization, bool propagate_nan,
                 const Scaling& input_scaling, const Scaling& filter_scaling,
                 const Epilogue& epilogue, const Execution& execution) {
  Convolution call = convolution_of(geometry);
  const auto [height, width] = call.output_size();
  const int64_t planes = call.batch * (call.kernel_depth > 0 ? call.depth : 1);
  const int64_t pixels = planes * call.height * call.width;
  Views views({call.batch * call.output_depth() * height * width, call.out_channels});
  call.input = views.matrix(x, pixels, call.in_channels, "x");
  call.output = views.output(out);
  if (filter) set_filter(call, *filter);
  if (packed_filter != nullptr) call.packed_filter = packed_filter->get();
  call.input_quantization = quantization_of(input_quantization);
  call.propagate_nan = propagate_nan ? 1 : 0;
  Views of_input({1, call.in_channels});
  set_scaling(of_input, input_scaling, "input_", call.input_scale, call.input_zero_point);
  set_scaling(views, filter_scaling, "filter_", call.filter_scale, call.filter_zero_point);
  run(call, views, epilogue, execution);
}

std::tuple<int64_t, int64_t, int64_t> convolution_output_size(const Geometry& geometry) {
  const Convolution call = convolution_of(geometry);
  const auto [height, width] = call.output_size();
  return {call.output_depth(), height, width};
}

Packed pack_filter(const Geometry& geometry, const Input& filter, const Quantization& quantization,
                   bool refuse_nan, const Scaling& scaling) {
  Convolution call = convolution_of(geometry);
  Views views({1, call.out_channels});
  set_filter(call, filter);
  call.filter_quantization = quantization_of(quantization);
  call.propagate_nan = refuse_nan ? 1 : 0;
  set_scaling(views, scaling, "", call.filter_scale, call.filter_zero_point);
  const WithoutGil unlocked;
  return Packed::filter(call);
}

using Indices = nb::ndarray<const int32_t, nb::c_contig, nb::device::cpu>;
// k_group, bits, and the group of each of the k rows.
using Groups = std::tuple<int64_t, int64_t, std::optional<Indices>>;

using Memory = nb::ndarray<uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// `memory` is None, or gives the place for a number of bytes. The binding keeps it alive.
Packed pack_in(const nb::object& memory, const gemm8_pack_desc& desc) {
  if (memory.is_none()) {
    const WithoutGil unlocked;
    return Packed(desc);
  }
  size_t bytes = 0;
  throw_on_error(gemm8_pack_size(&desc, &bytes));
  const auto place = nb::cast<Memory>(memory(bytes), false);
  const WithoutGil unlocked;
  return Packed::pack_into(desc, place.data(), place.size());
}

// For a descriptor that has its sizes and its b.
Packed pack_with(gemm8_pack_desc& desc, const Scaling& scaling, const OptionalInput& bias,
                 const Groups& groups, const nb::object& memory) {
  const auto& [k_group, bits, row_groups] = groups;
  desc.k_group = k_group;
  desc.bits = bits;
  desc.row_groups = row_groups ? row_groups->data() : nullptr;
  Views of_groups({desc.count, k_group > 0 ? (desc.k + k_group - 1) / k_group : 1, desc.n});
  set_scaling(of_groups, scaling, "", desc.scale, desc.zero_point);
  Views of_columns({desc.count, 1, desc.n});
  desc.bias = of_columns.operand(bias, "bias");
  return pack_in(memory, desc);
}

// b is count x k x n.
Packed pack(const nb::object& memory, const Input& b, const Quantization& quantization,
            const Scaling& scaling, const OptionalInput& bias, bool refuse_nan,
            const Groups& groups) {
  const Shape shape = shape_of(b);
  Sized<gemm8_pack_desc> desc;
  desc.count = shape.at(0);
  desc.k = shape.at(1);
  desc.n = shape.at(2);
  Views views({desc.count, 1, desc.n});
  desc.b = views.matrix(b, desc.k, desc.n, "b");
  desc.quantization = quantization_of(quantization);
  desc.refuse_nan = refuse_nan ? 1 : 0;
  return pack_with(desc, scaling, bias, groups, memory);
}

// k, n, the layout, the stride of a column in DENSE, and whether the codes are biased s8.
using Codes = std::tuple<int64_t, int64_t, gemm8_code_layout, int64_t, bool>;

// The package passes a dense array that holds all those codes.
Packed pack_codes(const nb::object& memory, const Input& data, const Codes& codes,
                  const Scaling& scaling, const OptionalInput& bias, const Groups& groups) {
  const auto [k, n, layout, col_stride, is_biased] = codes;
  Sized<gemm8_pack_desc> desc;
  desc.count = 1;
  desc.k = k;
  desc.n = n;
  desc.b = {data.data(), is_biased ? GEMM8_S8 : GEMM8_U8, col_stride > 0 ? 1 : 0, col_stride};
  desc.code_layout = layout;
  desc.biased_codes = is_biased ? 1 : 0;
  return pack_with(desc, scaling, bias, groups, memory);
}

// The package passes a dense tensor, of count x n rows.
Packed pack_gguf(const nb::object& memory, const Input& tensor, const std::string& type, int64_t k,
                 const OptionalInput& bias) {
  Sized<gemm8_pack_desc> desc;
  desc.count = shape_of(tensor).at(0);
  desc.n = shape_of(tensor).at(1);
  desc.k = k;
  desc.b.data = tensor.data();
  desc.gguf_type = type.c_str();
  desc.gguf_bytes = tensor.nbytes();
  return pack_with(desc, {}, bias, {}, memory);
}

// The weights and the bytes of one block.
std::tuple<int64_t, size_t> gguf_block(const std::string& type) {
  int64_t weights = 0;
  size_t bytes = 0;
  throw_on_error(gemm8_gguf_block(type.c_str(), &weights, &bytes));
  return {weights, bytes};
}

void unpack(const Packed& packed, const Output& out) {
  const gemm8_packed_info info = packed.info();
  Views views({info.count, info.k, info.n});
  const gemm8_output output = views.output(out);
  const WithoutGil unlocked;
  packed.unpack(output);
}

// The package passes arrays of count x groups x n, and one of k values.
void unpack_groups(const Packed& packed, const Output& scales, const Output& zero_points,
                   const Output& row_groups) {
  Views views(shape_of(scales));
  const gemm8_output to_scales = views.output(scales), to_zero_points = views.output(zero_points);
  const WithoutGil unlocked;
  packed.unpack_groups(&to_scales, &to_zero_points, static_cast<int32_t*>(row_groups.data()));
}

// A read-only count x n view, which the binding ties to the life of the weights.
template <auto kMember>
auto packed_vector(const Packed& packed) {
  const gemm8_packed_info info = packed.info();
  using Vector =
      nb::ndarray<nb::numpy, std::remove_pointer_t<std::decay_t<decltype(info.*kMember)>>>;
  if (info.*kMember == nullptr) return std::optional<Vector>();
  return std::optional(Vector(info.*kMember,
                              {static_cast<size_t>(info.count), static_cast<size_t>(info.n)}, {},
                              {info.vector_stride, 1}));
}

using Floats = nb::ndarray<float, nb::c_contig, nb::device::cpu>;
using Integers = nb::ndarray<int32_t, nb::c_contig, nb::device::cpu>;

// The package sizes the two results for the form.
void find_quantization(const Input& x, gemm8_range range, gemm8_form form, const Floats& scales,
                       const Integers& zero_points) {
  Views views(shape_of(x));
  const gemm8_matrix input = views.matrix(x, views.rows(), views.columns(), "x");
  const WithoutGil unlocked;
  throw_on_error(gemm8_find_quantization(views.rows(), views.columns(), &input, range, form,
                                         scales.data(), zero_points.data()));
}

void translate_error(const std::exception_ptr& thrown, void* format_error) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const gemm8_status status = error.status();
    PyObject* type = status == GEMM8_INVALID_ARGUMENT ? PyExc_ValueError
                     : status == GEMM8_UNSUPPORTED    ? PyExc_NotImplementedError
                     : status == GEMM8_OUT_OF_MEMORY  ? PyExc_MemoryError
                     : status == GEMM8_BAD_FORMAT     ? static_cast<PyObject*>(format_error)
                                                      : PyExc_RuntimeError;
    PyErr_Format(type, "%s", error.what());  // tolerates a path that is not UTF-8
  }
}

// Runs an entry that takes a path. Its OSError has the subclass and the fields of Python's own.
template <class Entry>
void access_file(const nb::object& path, const Entry& entry) {
  PyObject* encoded = nullptr;
  if (PyUnicode_FSConverter(path.ptr(), static_cast<void*>(&encoded)) == 0)
    throw nb::python_error();
  const auto name = nb::steal<nb::bytes>(encoded);
  const auto [status, cause] = [&, text = name.c_str()] {
    const WithoutGil unlocked;
    const gemm8_status result = entry(text);
    return std::pair(result, errno);
  }();
  if (status != GEMM8_IO_ERROR) return throw_on_error(status);
  // No errno says "not a regular file".
  const auto reason = nb::steal(
      PyUnicode_DecodeFSDefault(cause == EINVAL ? gemm8_last_error() : std::strerror(cause)));
  PyErr_SetObject(PyExc_OSError, nb::make_tuple(cause, reason, path).ptr());
  throw nb::python_error();
}

void save(const Packed& packed, const nb::object& path) {
  access_file(path, [&](const char* name) { return gemm8_packed_save(packed.get(), name); });
}

Packed load(const nb::object& path) {
  gemm8_packed* packed = nullptr;
  access_file(path, [&](const char* name) { return gemm8_packed_load(name, &packed); });
  return Packed(packed);
}

// The binding keeps the array alive for as long as the weights.
Packed borrow(const nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>& image) {
  const WithoutGil unlocked;
  return Packed::deserialize(image.data(), image.size(), GEMM8_OPEN_BORROW);
}

void bind_packed(nb::module_& module) {
  const auto view = nb::rv_policy::reference_internal;
  nb::class_<Packed>(module, "Packed")
      .def("info",
           [](const Packed& packed) {
             const gemm8_packed_info info = packed.info();
             return std::tuple(info.count, info.k, info.n, info.type, info.bytes);
           })
      .def("groups",
           [](const Packed& packed) {
             const gemm8_packed_info info = packed.info();
             return std::tuple(info.k_group, info.bits,
                               std::string(info.gguf_type != nullptr ? info.gguf_type : ""));
           })
      .def("group_arrays",
           [](const Packed& packed) {
             const gemm8_packed_info info = packed.info();
             return std::tuple(info.group_scale_type, info.has_group_zero_points != 0);
           })
      .def("unpack_groups", unpack_groups)
      .def("unpack_gguf",
           [](const Packed& packed, const Output& dense) {
             const WithoutGil unlocked;
             throw_on_error(gemm8_unpack_gguf(packed.get(), dense.data(), dense.nbytes()));
           })
      .def("column_sums", packed_vector<&gemm8_packed_info::column_sums>, view)
      .def("scales", packed_vector<&gemm8_packed_info::scales>, view)
      .def("zero_points", packed_vector<&gemm8_packed_info::zero_points>, view)
      .def("bias", packed_vector<&gemm8_packed_info::bias>, view)
      .def("unpack", unpack)
      .def("select",
           [](const Packed& packed, const Indices& columns) {
             const WithoutGil unlocked;
             return packed.select(columns.data(), static_cast<int64_t>(columns.size()));
           })
      .def("save", save)
      .def("serialize", [](const Packed& packed) {
        const std::vector<std::byte> bytes = packed.serialize();
        return nb::bytes(bytes.data(), bytes.size());
      });
  const auto given = nb::arg();
  const auto optional = nb::arg().none();
  const nb::keep_alive<0, 1> memory;
  module.def("pack", pack, optional, given, given, given, optional, given, given, memory);
  module.def("pack_codes", pack_codes, optional, given, given, given, optional, given, memory);
  module.def("pack_gguf", pack_gguf, optional, given, given, given, optional, memory);
  module.def("gguf_block", gguf_block);
  module.def("load", load);
  module.def("borrow", borrow, nb::arg().noconvert(), nb::keep_alive<0, 1>());
  module.def("deserialize", [](const nb::bytes& bytes) {
    return Packed::deserialize(bytes.data(), bytes.size());
  });
}

void bind(nb::module_& module) {
  nb::set_leak_warnings(false);  // weights in a global may well be alive at exit
  PyObject* format_error = PyErr_NewExceptionWithDoc(
      "gemm8.FormatError", "Packed weights that are truncated, corrupt or from a later version.",
      PyExc_ValueError, nullptr);
  module.attr("FormatError") = nb::handle(format_error);
  nb::register_exception_translator(translate_error, format_error);

  bind_packed(module);
  const auto given = nb::arg();
  const auto optional = nb::arg().none();
  module.def("matmul", matmul, given, optional, optional, given, given, given, given, given, given,
             given, given, given);
  module.def("convolution", convolution, given, given, optional, optional, given, given, given,
             given, given, given, given);
  module.def("convolution_output_size", convolution_output_size);
  module.def("pack_filter", pack_filter);
  module.def("dense_rows", dense_rows, given, given, given, given, given, optional, given, given);
  module.def("dense_tensor", dense_tensor, given, given, given, given, optional, given, given);
  module.def("elementwise", elementwise);
  module.def("find_quantization", find_quantization);

  module.def("version", gemm8_version);
  module.def("get_isa", gemm8_get_isa);
  module.def("set_max_isa", [](gemm8_isa isa) { throw_on_error(gemm8_set_max_isa(isa)); });
  module.def("is_available", [](gemm8_isa isa) { return gemm8_isa_obstacle(isa) == nullptr; });
  module.def("get_num_threads", gemm8_get_num_threads);
  module.def("set_num_threads",
             [](int32_t count) { throw_on_error(gemm8_set_num_threads(count)); });
}

}  // namespace
}  // namespace gemm8::python

NB_MODULE(_core, module) { gemm8::python::bind(module); }
