#include "src/os/libraries.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <climits>
#include <cstdio>

namespace gemm8::detail {
namespace {

// A fully static program can call dlopen too, but would get a second C library beside its own.
bool is_dynamic_program() { return dlsym(RTLD_DEFAULT, "malloc") != nullptr; }

// dlopen with RTLD_NOLOAD gives a handle on a library that is there, and keeps it there.
constexpr int kIfLoaded = RTLD_LAZY | RTLD_NOLOAD;

}  // namespace

Library Library::global_scope() {
  return Library(is_dynamic_program() ? dlopen(nullptr, RTLD_LAZY) : nullptr);
}

Library Library::find_loaded(std::initializer_list<std::string_view> beginnings) {
  struct Search {
    std::initializer_list<std::string_view> beginnings;
    char path[PATH_MAX] = "";
  } search{beginnings};
  // The loader holds a lock during the visits, so the library is opened after them.
  const auto visit = [](dl_phdr_info* library, size_t /*size*/, void* data) {
    auto& wanted = *static_cast<Search*>(data);
    std::string_view name = library->dlpi_name;
    name.remove_prefix(name.rfind('/') + 1);
    const auto begins_name = [&](std::string_view text) { return name.starts_with(text); };
    if (std::ranges::none_of(wanted.beginnings, begins_name)) return 0;
    std::snprintf(wanted.path, sizeof wanted.path, "%s", library->dlpi_name);
    return 1;
  };
  return Library(dl_iterate_phdr(visit, &search) != 0 ? dlopen(search.path, kIfLoaded) : nullptr);
}

Library Library::open_locally(const char* name) {
  return Library(is_dynamic_program() ? dlopen(name, RTLD_NOW | RTLD_LOCAL) : nullptr);
}

Library Library::open_isolated(const char* name) {
  return Library(is_dynamic_program() ? dlmopen(LM_ID_NEWLM, name, RTLD_NOW) : nullptr);
}

Library Library::provider_of(const char* name) const {
  const void* address = address_of(name);
  Dl_info info{};
  if (address == nullptr || dladdr(address, &info) == 0) return {};
  // The program itself cannot be opened by its name.
  void* handle = dlopen(info.dli_fname, kIfLoaded);
  return handle != nullptr ? Library(handle) : global_scope();
}

void Library::close() {
  if (handle_ != nullptr) dlclose(handle_);
  handle_ = nullptr;
}

void* Library::address_of(const char* name) const {
  return handle_ == nullptr ? nullptr : dlsym(handle_, name);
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
