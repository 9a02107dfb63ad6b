#include "src/os/libraries.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <climits>
#include <cstdio>

namespace gemm8::detail {
namespace {

// The host must not find a failure of ours in dlerror().
void* without_error(void* result) {
  if (result == nullptr) dlerror();  // NOLINT(concurrency-mt-unsafe): glibc's is per thread
  return result;
}

// A fully static program can call dlopen too, but would get a second C library beside its own.
bool is_dynamic_program() { return without_error(dlsym(RTLD_DEFAULT, "malloc")) != nullptr; }

// Gives a handle on a library that is there, and keeps it there. Null is the program.
void* open_if_loaded(const char* path) {
  return without_error(dlopen(path, RTLD_LAZY | RTLD_NOLOAD));
}

// Copies the path of the library that comes after `skipped` others with such a name.
bool find_path(std::span<const std::string_view> beginnings, int skipped, std::span<char> path) {
  struct Search {
    std::span<const std::string_view> beginnings;
    int skipped;
    std::span<char> path;
  } search{beginnings, skipped, path};
  const auto visit = [](dl_phdr_info* library, size_t /*size*/, void* data) {
    auto& wanted = *static_cast<Search*>(data);
    std::string_view name = library->dlpi_name;
    name.remove_prefix(name.rfind('/') + 1);
    const auto begins_name = [&](std::string_view text) { return name.starts_with(text); };
    if (std::ranges::none_of(wanted.beginnings, begins_name) || wanted.skipped-- > 0) return 0;
    std::snprintf(wanted.path.data(), wanted.path.size(), "%s", library->dlpi_name);
    return 1;
  };
  return dl_iterate_phdr(visit, &search) != 0;
}

}  // namespace

Library Library::global_provider_of(const char* symbol) {
  if (!is_dynamic_program()) return {};
  Library program(open_if_loaded(nullptr));
  const void* address = program.address_of(symbol);
  Dl_info info{};
  if (address == nullptr || dladdr(address, &info) == 0) return {};
  // The program itself cannot be opened by its name.
  void* handle = open_if_loaded(info.dli_fname);
  return handle != nullptr ? Library(handle) : program;
}

Library Library::find_loaded(std::span<const std::string_view> beginnings, Library ignored) {
  // The loader holds a lock while it lists the libraries, so each is opened afterwards.
  char path[PATH_MAX];
  for (int skipped = 0; find_path(beginnings, skipped, path); ++skipped) {
    Library library(open_if_loaded(path));
    if (library && library != ignored) return library;
    library.close();
  }
  return {};
}

Library Library::open_locally(const char* name) {
  if (!is_dynamic_program()) return {};
  return Library(without_error(dlopen(name, RTLD_NOW | RTLD_LOCAL)));
}

Library Library::open_isolated(const char* name) {
  if (!is_dynamic_program()) return {};
  return Library(without_error(dlmopen(LM_ID_NEWLM, name, RTLD_NOW)));
}

void Library::close() {
  if (handle_ != nullptr) dlclose(handle_);
  handle_ = nullptr;
}

void* Library::address_of(const char* name) const {
  return handle_ == nullptr ? nullptr : without_error(dlsym(handle_, name));
}

uint64_t count_library_loads() {
  uint64_t count = 0;
  const auto visit = [](dl_phdr_info* library, size_t /*size*/, void* data) {
    *static_cast<uint64_t*>(data) = library->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(visit, &count);
  return count;
}

}  // namespace gemm8::detail
