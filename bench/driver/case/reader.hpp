// What the readers of the formats share while they work through the files of a run.
#pragma once

#include <filesystem>
#include <functional>

#include "bench/driver/case/benchdnn_options.hpp"
#include "bench/driver/case/limits.hpp"
#include "bench/driver/case/read.hpp"
#include "bench/driver/case/source.hpp"

namespace gemm8::driver {

class Reader {
 public:
  // Finds the format from the content. Throws InputError.
  void read(std::string_view name, std::string_view bytes);

  // The rest throw a Mistake, which the caller's line explains.
  void read_file(const std::string& path);
  // --batch: looks in the folders of the files read so far as well.
  void include(std::string_view path);
  void add(const Case& c, std::string_view file, int64_t line);
  void add(const std::vector<Case>& some, std::string_view file, int64_t line);
  // One of benchdnn's options or problems.
  void read_token(std::string_view token, std::string_view file, int64_t line);

  // Problems are counted at once but expanded later, so that too many are refused before the work
  // is done. This makes the cases of those that wait. Throws InputError.
  void expand_problems();

  // Throws a Mistake if that many more cases would be too many.
  void check_room(double count) const;
  // Each text is shown once.
  void warn(const std::string& text);
  // For a format that has none of its own: those of --dt, or else u8, s8 and f32.
  std::vector<Words> default_types();

  CaseList cases;
  ReadAs as = ReadAs::both;
  benchdnn::Options options;
  Words own_options;  // see Request
  bool has_read_problems = false;
  bool has_used_types = false;

  // A fuzzer lowers the limit, and keeps away from the file system.
  size_t max_cases = kMaxCases;
  std::function<std::string(const std::string& path)> load = load_file;
  std::function<std::optional<std::string>(const std::string& path)> identify = identify_file;

 private:
  // The same for every name of a file; nothing if there is no such file.
  static std::optional<std::string> identify_file(const std::string& path);

  void make_room(double count);

  struct Waiting {
    benchdnn::Problem problem;
    benchdnn::Options options;
    std::string file;
    int64_t line;
  };
  std::vector<Waiting> waiting_;
  std::vector<std::string> open_files_;
  std::vector<std::filesystem::path> folders_;
  std::filesystem::path current_folder_;
  size_t files_read_ = 0;
  size_t bytes_read_ = 0;
  double cases_made_ = 0;
  int64_t problems_expanded_ = 0;
};

// Each format can tell its files, and read them. A Mistake belongs to the source's current line.
bool is_table(const Source& source);
void read_table(Source& source, Reader& reader);
bool is_verbose_log(std::string_view text);
void read_verbose_log(Source& source, Reader& reader);
bool is_dlp_yaml(std::string_view text);
void read_dlp_yaml(Source& source, Reader& reader);
bool is_marian_trace(std::string_view text);
void read_marian_trace(Source& source, Reader& reader);
bool is_benchdnn_batch(std::string_view text);
void read_benchdnn_batch(Source& source, Reader& reader);
void read_records(Source& source, Reader& reader);

}  // namespace gemm8::driver
