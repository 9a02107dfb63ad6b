// Lets other Python threads run during a call.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <thread>

namespace gemm8::python {

// As nanobind::gil_scoped_release, but the interpreter may end in the meantime.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  // Before 3.14, Python ends a daemon thread that asks for the GIL at shutdown by unwinding its
  // stack. That would abort here, or free Python objects without the GIL further up. So the thread
  // sleeps until the process ends, as later versions make it do.
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  }

 private:
  PyThreadState* state_;
};

}  // namespace gemm8::python
