// Reads what a program printed under ONEDNN_VERBOSE or MKL_VERBOSE, among whatever else it printed.
// A call of oneDNN is put as benchdnn's options and problem, and one of MKL as a record.
#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "bench/driver/case/reader.hpp"
#include "bench/driver/case/record_fields.hpp"

namespace gemm8::driver {
namespace {

// What follows the mark, if the line has one outside a comment.
std::optional<std::string_view> after(std::string_view mark, std::string_view line) {
  const size_t at = line.find(mark);
  if (at == std::string_view::npos || trim(line).starts_with('#')) return std::nullopt;
  return line.substr(at + mark.size());
}

// The first mark ends both onednn_verbose and the older dnnl_verbose and mkldnn_verbose.
std::optional<std::string_view> onednn_part(std::string_view line) {
  const auto part = after("dnn_verbose,", line);
  return part ? part : after("dnnl_verbose,", line);
}

std::optional<std::string_view> mkl_part(std::string_view line) {
  return after("mkl_verbose ", line);
}

// As in src:u8:a:blocked:ab:12x1:f0, or src_u8::blocked:ab:f0 in earlier releases.
struct Memory {
  std::string type = "undef", tag, strides, mask;
};

std::map<std::string, Memory> parse_memories(std::string_view text) {
  std::map<std::string, Memory> memories;
  for (const std::string_view word : split_fields(text, " ")) {
    const size_t end = word.find_first_of(":_");
    const Words parts = split(word.substr(std::min(end + 1, word.size())), ':');
    if (end == std::string_view::npos || parts.size() < 4) {
      throw Mistake("cannot read the memory descriptor " + quote(word));
    }
    Memory& memory = memories[std::string(word.substr(0, end))];
    memory.type = parts[0];
    // A layout that the library chose is left to gemm8 too.
    const bool is_chosen =
        parts[1].find('a') != std::string_view::npos || std::ranges::any_of(parts[3], is_digit);
    if (!is_chosen && parts.size() > 4 && is_digits(parts[4].substr(0, 1))) {
      memory.strides = parts[4];
    } else if (!is_chosen) {
      memory.tag = parts[3];
    }
    if (const auto mask = after("_mask", word)) memory.mask = *mask;
  }
  return memories;
}

// The log has no values of scales or zero points, so they are left to be drawn.
std::string without_values(std::string_view attribute) {
  std::string text(attribute);
  for (size_t at = 0; (at = text.find(":*")) != std::string::npos;) text.erase(at, 2);
  std::erase(text, '\'');
  return text;
}

class Log {
 public:
  Log(Source& source, Reader& reader) : source_(source), reader_(reader) {}

  void read() {
    reader_.expand_problems();
    const size_t before = reader_.cases.size();
    for (std::string_view raw; source_.next_line(raw);) {
      const std::string line = lower(raw);
      if (const auto part = onednn_part(line)) {
        read_onednn(split(trim(*part, " \""), ','));
      } else if (const auto call = mkl_part(line)) {
        read_mkl(trim(*call));
      }
    }
    std::string others;
    for (const auto& [name, count] : left_out_) {
      others += (others.empty() ? "" : ", ") + std::to_string(count) + ' ' + quote(name);
    }
    if (others.empty()) return;
    if (reader_.cases.size() == before) {
      throw UnknownFormat(source_.name(), 1,
                          "the log has no call that gemm8 reads, only " + others);
    }
    reader_.warn(printable(source_.name()) + ": calls of other kinds are left out: " + others);
  }

 private:
  // ...,exec,ENGINE,PRIMITIVE,IMPLEMENTATION,DIRECTION,MEMORIES,ATTRIBUTES,DETAILS,PROBLEM,TIME
  void read_onednn(const Words& all) {
    const auto exec = std::ranges::find(all, "exec");
    if (exec == all.end() || exec - all.begin() > 3) return;
    if (exec != all.begin() && exec[-1] != "primitive" && !to_number(exec[-1]) &&
        exec[-1] != "v1" && exec[-1] != "v0") {
      ++left_out_[std::string(exec[-1])];  // a graph, or a microkernel
      return;
    }
    const Words fields(exec, all.end());
    if (fields.size() < 10) throw Mistake("this line of oneDNN's log is cut short");
    const std::string_view primitive = fields[2];
    constexpr std::array kProducts{"matmul", "gemm_api", "inner_product", "convolution",
                                   "deconvolution"};
    if (!find_word(primitive, kProducts) || fields[4].starts_with("backward")) {
      ++left_out_[(fields[4].starts_with("backward") ? "backward " : "") + std::string(primitive)];
      return;
    }
    const benchdnn::Problem problem = benchdnn::parse_problem(fields[8]);
    benchdnn::Options options;
    if (primitive == "deconvolution") options.set("--deconv", {});
    for (const std::string& option : options_of(parse_memories(fields[5]), fields[6])) {
      options.set(option, {});
    }
    options.expand(problem, [&](const benchdnn::Settings& settings) {
      reader_.add(benchdnn::make_case(settings, problem), source_.name(), source_.line_number());
    });
  }

  static std::vector<std::string> options_of(std::map<std::string, Memory> memories,
                                             std::string_view attributes) {
    const std::array tensors{&memories["src"], &memories["wei"], &memories["dst"]};
    std::vector<std::string> options{"--dir=fwd_i", "--bia-dt=" + memories["bia"].type,
                                     "--bia_mask=" + memories["bia"].mask};
    for (std::string_view attribute : split_fields(attributes, " ")) {
      const std::string name(take_until(attribute, ':'));
      // gemm_api names a leading dimension where it is not the least.
      constexpr std::array kLeading{"lda", "ldb", "ldc"};
      if (const auto index = find_word(name, kLeading)) {
        Memory& memory = *tensors[*index];
        const std::string ld(attribute);
        memory.strides = std::exchange(memory.tag, "") == "ba" ? "1x" + ld : ld + "x1";
      } else {
        options.push_back("--" + name + '=' + without_values(attribute));
      }
    }
    const auto& [a, b, c] = tensors;
    options.insert(options.end(), {"--dt=" + a->type + ':' + b->type + ':' + c->type,
                                   "--strides=" + a->strides + ':' + b->strides + ':' + c->strides,
                                   "--stag=" + a->tag, "--wtag=" + b->tag, "--dtag=" + c->tag});
    return options;
  }

  // GEMM_S8U8S32(TRANSA,TRANSB,OFFSET,M,N,K,alpha,a,LDA,ao,b,LDB,bo,beta,c,LDC,co). The log has
  // only the addresses of the others. It shows every call as column-major s8 x u8, which is the
  // transpose of the row-major u8 x s8 that most callers made.
  void read_mkl(std::string_view call) {
    const std::string_view name = take_until(call, '(');
    if (name.find(' ') != std::string_view::npos || name.starts_with("gemm_s8u8s32_pack")) return;
    if (!name.starts_with("gemm_s8u8s32")) {
      ++left_out_[std::string(name)];
      return;
    }
    const Words arguments = split(call.substr(0, call.find(')')), ',');
    if (arguments.size() != 17) throw Mistake("this line of MKL's log lacks its 17 arguments");
    const auto number = [&](const char* what, size_t index) {
      return parse_integer(what, arguments[index], 0, GEMM8_MAX_DIMENSION);
    };
    // "p" is a matrix that was packed beforehand, and has no order or leading dimension.
    const auto leading = [&](size_t transpose, size_t index) {
      return arguments[transpose] == "p" ? std::nullopt
                                         : std::optional(number("a leading dimension", index));
    };
    const auto is_transposed = [&](size_t i) { return arguments[i] == "t" || arguments[i] == "c"; };
    RecordFields record{.trans_a = is_transposed(1),
                        .trans_b = is_transposed(0),
                        .packed = arguments[0] == "p",
                        .m = number("n", 4),
                        .n = number("m", 3),
                        .k = number("k", 5),
                        .lda = leading(1, 11),
                        .ldb = leading(0, 8),
                        .ldc = number("ldc", 15),
                        .type = "u8s8s32os32"};
    if (arguments[2] != "f")
      record.keys = arguments[2] == "c" ? ",offset=per_column" : ",offset=per_row";
    reader_.add(record.cases(), source_.name(), source_.line_number());
  }

  Source& source_;
  Reader& reader_;
  std::map<std::string, int64_t> left_out_;
};

}  // namespace

bool is_verbose_log(std::string_view text) {
  while (!text.empty()) {
    const std::string_view raw = take_until(text, '\n');
    if (raw.find("_verbose") == std::string_view::npos &&
        raw.find("_VERBOSE") == std::string_view::npos)
      continue;
    // A case file may mention a log after a '#', or in a name.
    const std::string line = lower(raw.substr(0, raw.find(" # ")));
    const auto onednn = onednn_part(line);
    const auto mkl = mkl_part(line);
    if (onednn &&
        (onednn->find("exec,") != std::string::npos || onednn->find("info,") != std::string::npos))
      return true;
    if (mkl && mkl->find('(') != std::string::npos) return true;
  }
  return false;
}

void read_verbose_log(Source& source, Reader& reader) { Log(source, reader).read(); }

}  // namespace gemm8::driver
