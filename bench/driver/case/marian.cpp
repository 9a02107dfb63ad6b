// Reads an execution trace of Marian with intgemm. Each AffineOp becomes one layer, from floats to
// floats, with the steps that prepare its operands and the ReLU or residual that follows it.
#include <unordered_map>

#include "bench/driver/case/layout.hpp"
#include "bench/driver/case/reader.hpp"
#include "bench/driver/case/validate.hpp"

namespace gemm8::driver {
namespace {

constexpr size_t kNone = ~size_t{0};
constexpr double kShift = 127;  // what intgemm adds to make A unsigned

struct Tensor {
  std::string id;
  Shape shape;  // all dimensions but the last, and the last
  std::string name;
  size_t producer = kNone;  // reshapes are not traced, so some tensors have none
};

struct Node {
  int64_t line = 0;
  std::string op;  // in lower case, without blanks and braces
  std::optional<Tensor> result;
  std::vector<Tensor> operands;
  std::vector<size_t> users;
};

// "var_20 int8 [1x2x4x256] NAME DUMP.bin", where the name may be missing.
Tensor parse_tensor(std::string_view text) {
  Words fields = split_fields(text.substr(0, text.find(" #")), " ");
  if (fields.size() < 3 || !fields[2].starts_with('[') || !fields[2].ends_with(']')) {
    throw Mistake("cannot read the tensor " + quote(trim(text)) + "; expected ID TYPE [SIZES]");
  }
  const auto dims = parse_integers("a size", lower(trim(fields[2], "[]")), 0, GEMM8_MAX_DIMENSION);
  Tensor tensor{lower(fields[0]), {1, dims.back()}};
  for (size_t i = 0; i + 1 < dims.size(); ++i) {
    tensor.shape.rows = layout::capped_product(tensor.shape.rows, dims[i]);
  }
  if (tensor.shape.rows > GEMM8_MAX_DIMENSION) {
    throw Mistake(quote(fields[2]) + " has more rows than " + std::to_string(GEMM8_MAX_DIMENSION));
  }
  if (fields.size() > 3 && !lower(fields[3]).ends_with(".bin")) tensor.name = fields[3];
  return tensor;
}

class Trace {
 public:
  explicit Trace(Source& source) {
    for (std::string_view line; source.next_line(line);)
      read_line(trim(line), source.line_number());
    finish_node();
  }

  const std::vector<Node>& nodes() const { return nodes_; }

  Case layer(const Node& node) const {
    if (node.operands.size() != 3 || !node.result) {
      throw Mistake("an AffineOp needs an 'after:' line and three operands: A, B and the bias");
    }
    const Tensor& a = node.operands[0];
    const Tensor& b = node.operands[1];
    const Tensor& bias = node.operands[2];
    Case c{.m = a.shape.rows, .n = b.shape.columns, .k = a.shape.columns, .name = b.name};
    if (b.shape.rows != c.k || bias.shape.rows * bias.shape.columns != c.n ||
        !has_size(*node.result, c)) {
      throw Mistake("the sizes of this AffineOp's operands and result do not agree");
    }
    set_input(a, c);
    set_weights(b, c);
    c.c = layout::dense({c.m, c.n}, false);
    c.c.type = GEMM8_F32;
    c.bias = {GEMM8_PER_COLUMN, GEMM8_F32};
    if (made_by(bias, "preparefakebias()") != nullptr) c.bias.value = 0;
    if (node.users.size() == 1) fuse(nodes_[node.users[0]], c);
    validate(c);
    return c;
  }

 private:
  static bool has_size(const Tensor& tensor, const Case& c) {
    return tensor.shape.rows == c.m && tensor.shape.columns == c.n;
  }

  void read_line(std::string_view text, int64_t line) {
    if (text.starts_with("- ") && !nodes_.empty()) return add_operand(parse_tensor(text.substr(2)));
    const std::string key = lower(take_until(text, ':'));
    if (key == "file") {
      finish_node();
      nodes_.push_back({line});
    }
    if (nodes_.empty()) return;  // a title
    Node& node = nodes_.back();
    if (key == "op") {
      if (!node.op.empty()) throw Mistake("a second 'op:' in one record; 'file:' is missing");
      node.line = line;
      node.op = lower(text.substr(0, text.find('#')));
      std::erase_if(node.op, [](char c) { return c == ' ' || c == '{' || c == '}'; });
    } else if (key == "after") {
      node.result = parse_tensor(text);
    }
  }

  void add_operand(Tensor tensor) {
    if (const auto found = producers_.find(tensor.id); found != producers_.end()) {
      tensor.producer = found->second;
      nodes_[found->second].users.push_back(nodes_.size() - 1);
    }
    nodes_.back().operands.push_back(std::move(tensor));
  }

  // Ids are used again, and stand for their latest result.
  void finish_node() {
    if (nodes_.empty()) return;
    const Node& node = nodes_.back();
    if (node.op.empty() || !node.result) {
      throw Mistake("the record at line " + std::to_string(node.line) + " lacks 'op:' or 'after:'");
    }
    producers_[node.result->id] = nodes_.size() - 1;
  }

  const Node* made_by(const Tensor& tensor, std::string_view op) const {
    if (tensor.producer == kNone) return nullptr;
    const Node& node = nodes_[tensor.producer];
    return node.op == op && !node.operands.empty() ? &node : nullptr;
  }

  void set_input(const Tensor& a, Case& c) const {
    c.a = layout::dense(a.shape, false);
    c.a.type = GEMM8_F32;
    const Node* prepare = made_by(a, "preparea()");
    if (prepare != nullptr && made_by(prepare->operands.back(), "quantmult()") != nullptr) {
      c.a_quantization = {GEMM8_RANGE_SYMMETRIC, GEMM8_SCALAR, GEMM8_S8, true};
      return;
    }
    const bool is_shifted = lower(a.name).ends_with("_shifted");
    c.a_quantization = {GEMM8_RANGE_GIVEN, 0, is_shifted ? GEMM8_U8 : GEMM8_S8, true};
    c.a_scale = {GEMM8_SCALAR, GEMM8_F32};
    if (is_shifted) c.a_zero_point = {.form = GEMM8_SCALAR, .type = GEMM8_S32, .value = kShift};
  }

  void set_weights(const Tensor& b, Case& c) const {
    const Node* select = made_by(b, "selectcolumnsb()");
    const Tensor& whole = select != nullptr ? select->operands[0] : b;
    if (select != nullptr) c.shortlist_from = whole.shape.columns;
    if (whole.shape.rows != c.k || whole.shape.columns < c.n) {
      throw Mistake("this AffineOp's weights do not agree with those that they are selected from");
    }
    const Node* prepare = made_by(whole, "preparebnodeop()");
    c.b = layout::dense(whole.shape, prepare != nullptr && prepare->operands[0].shape.rows != c.k);
    c.b.type = prepare != nullptr ? GEMM8_F32 : GEMM8_S8;
    if (prepare != nullptr) {
      c.b_quantization = {GEMM8_RANGE_SYMMETRIC, GEMM8_SCALAR, GEMM8_S8, true};
    } else {
      c.b_scale = {GEMM8_SCALAR, GEMM8_F32};
    }
    c.weights = Weights::packed;
    c.pack_operands = true;
  }

  static void fuse(const Node& user, Case& c) {
    if (user.op.starts_with("element(_1=relu(_2),")) {
      c.post_ops.push_back({GEMM8_OP_RELU});
    } else if (user.op.starts_with("element(_1=_2+_3,") && user.operands.size() == 2 &&
               has_size(user.operands[0], c) && has_size(user.operands[1], c)) {
      c.post_ops.push_back({.op = GEMM8_OP_ADD,
                            .operand = {GEMM8_MATRIX, GEMM8_F32, c.c.row_stride, c.c.col_stride}});
    }
  }

  std::vector<Node> nodes_;
  std::unordered_map<std::string, size_t> producers_;
};

}  // namespace

bool is_marian_trace(std::string_view text) {
  constexpr int kLinesOfTitle = 100;
  for (int i = 0; i < kLinesOfTitle && !text.empty(); ++i) {
    if (lower(trim(take_until(text, '\n')).substr(0, 5)) == "file:") return true;
  }
  return false;
}

void read_marian_trace(Source& source, Reader& reader) {
  const Trace trace(source);
  for (const Node& node : trace.nodes()) {
    if (node.op != "affineop()") continue;
    try {
      reader.add(trace.layer(node), source.name(), node.line);
    } catch (const Mistake& mistake) {
      fail_at(source.name(), node.line, mistake.what());
    }
  }
}

}  // namespace gemm8::driver
