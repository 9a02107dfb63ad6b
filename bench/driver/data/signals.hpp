// What happens when code under test faults.
#pragma once

#include <string>

namespace gemm8::driver {

// While one lives, `absorb` may mend a bad access and return true. Any other fatal signal prints
// the crash note, and then goes where it would have gone. One at a time.
class FaultHandler {
 public:
  explicit FaultHandler(bool (*absorb)(void* address));
  ~FaultHandler();
  FaultHandler(const FaultHandler&) = delete;
  FaultHandler& operator=(const FaultHandler&) = delete;
};

void set_crash_note(std::string note);

}  // namespace gemm8::driver
