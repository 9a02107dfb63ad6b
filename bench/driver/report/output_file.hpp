// A file that a run writes at its end.
#pragma once

#include <string>
#include <string_view>

namespace gemm8::driver {

class OutputFile {
 public:
  // Throws InputError at once, and not after a long run, if the file cannot be written. So it does
  // if the file holds something else: it neither has this extension nor holds this mark.
  OutputFile(std::string path, std::string_view extension, std::string_view mark);

  // The file is never half there.
  void save(std::string_view bytes) const;

 private:
  std::string path_;
};

}  // namespace gemm8::driver
