// How much of a finite space a test covers, as the program's options say.
#pragma once

namespace gemm8::test {

struct Effort {
  bool full = false;      // --full: all of it, however long that takes
  bool emulated = false;  // --emulated: the CPU is hundreds of times slower

  template <class T>
  T pick(T if_emulated, T normally, T if_full) const {
    if (emulated == full) return normally;
    return full ? if_full : if_emulated;
  }
  // An emulated run that is not asked to be full.
  bool is_least() const { return emulated && !full; }
};

inline Effort effort;

}  // namespace gemm8::test
