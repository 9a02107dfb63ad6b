// Shared libraries that are opened at run time.
//
// Those that a library is linked to join the program's global scope, where their symbols can take
// calls that were meant for another copy. None of these functions adds anything to that scope.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace gemm8::detail {

// A handle, which stays open until close() is called. A fully static program gets none.
class Library {
 public:
  Library() = default;

  // The library, or the program, that defines `symbol` for the global scope.
  static Library global_provider_of(const char* symbol);
  // The first library but `ignored`, in any scope, whose file name has one of these beginnings.
  static Library find_loaded(std::span<const std::string_view> beginnings, Library ignored);
  // Shares a copy that is loaded already.
  static Library open_locally(const char* name);
  // A copy of its own, with a C library of its own, which sees no symbol of the process.
  static Library open_isolated(const char* name);

  explicit operator bool() const { return handle_ != nullptr; }
  bool operator==(const Library&) const = default;

  // Sets `function`, and says whether it was found.
  template <class Function>
  bool find(const char* name, Function*& function) const {
    function = reinterpret_cast<Function*>(address_of(name));
    return function != nullptr;
  }

  void close();

 private:
  explicit Library(void* handle) : handle_(handle) {}
  void* address_of(const char* name) const;

  void* handle_ = nullptr;
};

// Grows whenever a library is loaded.
uint64_t count_library_loads();

}  // namespace gemm8::detail
