#include "src/os/files.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <string>
#include <tuple>

#include "src/base/error.hpp"
#include "src/os/cancellation.hpp"

namespace gemm8::detail {
namespace {

// Reports errno, which %m spells out.
[[noreturn]] void fail_to(const char* action, const char* path) {
  fail(errno == ENOMEM ? GEMM8_OUT_OF_MEMORY : GEMM8_IO_ERROR, "cannot %s %.400s: %m", action,
       path);
}

void check_regular(const struct stat& status, const char* path) {
  if (S_ISREG(status.st_mode)) return;
  errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
  fail(GEMM8_IO_ERROR, "%.400s is not a regular file", path);
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor() {
    if (is_open()) close(number_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  bool is_open() const { return number_ >= 0; }
  int get() const { return number_; }

 private:
  int number_;
};

// Sets `name` to that of a new file in `directory`.
int create_temporary(const std::string& directory, std::string& name) {
  static std::atomic<unsigned> serial{0};
  for (;;) {
    name = directory + ".gemm8-" + std::to_string(getpid()) + "-" + std::to_string(serial++);
    const int file = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0 || errno != EEXIST) return file;
  }
}

void write_all(int file, std::span<const std::byte> bytes, const char* path) {
  while (!bytes.empty()) {
    const ssize_t written = write(file, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_to("write", path);
    if (written > 0) bytes = bytes.subspan(written);
  }
}

// So that a symbolic link stays one, even if its target is not there yet.
std::string follow_links(const char* path) {
  constexpr int kMostLinks = 40;  // as in Linux
  std::filesystem::path target = path;
  for (int links = 0; links <= kMostLinks; ++links) {
    std::error_code is_no_link;
    const std::filesystem::path next = std::filesystem::read_symlink(target, is_no_link);
    if (is_no_link) return target;
    target = target.parent_path() / next;
  }
  errno = ELOOP;
  fail_to("resolve", path);
}

// As far as the system allows: only root may give a file away, and some file systems keep no owner.
void copy_access_rights(const char* path, const struct stat& old, int file) {
  constexpr const char* kAccessList = "system.posix_acl_access";
  if (fchown(file, old.st_uid, old.st_gid) != 0) {
    std::ignore = fchown(file, static_cast<uid_t>(-1), old.st_gid);
  }
  fchmod(file, old.st_mode & 0777);
  std::string list(std::max<ssize_t>(0, getxattr(path, kAccessList, nullptr, 0)), '\0');
  if (!list.empty() && getxattr(path, kAccessList, list.data(), list.size()) == std::ssize(list)) {
    fsetxattr(file, kAccessList, list.data(), list.size(), 0);
  }
}

}  // namespace

bool is_readable(const char* path) { return access(path, R_OK) == 0; }

MappedFile map_file(const char* path) {
  const NoCancellation no_cancellation;
  // Opening a pipe would otherwise wait for a writer.
  const Descriptor file(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (!file.is_open() || fstat(file.get(), &status) != 0) fail_to("open", path);
  check_regular(status, path);
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return {};
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (data == MAP_FAILED) fail_to("map", path);
  return {{data, [size](void* start) { munmap(start, size); }}, size};
}

void replace_file(const char* path, std::initializer_list<std::span<const std::byte>> parts) {
  const NoCancellation no_cancellation;
  struct stat old {};
  const bool exists = stat(path, &old) == 0;
  // The system may forbid following a link, as it does with those of strangers in /tmp.
  if (!exists && errno != ENOENT) fail_to("create", path);
  if (exists) check_regular(old, path);
  const std::string target = follow_links(path);
  const std::string directory = target.substr(0, target.rfind('/') + 1);
  std::string temporary;
  const Descriptor file(create_temporary(directory, temporary));
  if (!file.is_open()) fail_to("create", path);
  try {
    if (exists) copy_access_rights(path, old, file.get());
    for (const std::span<const std::byte> part : parts) write_all(file.get(), part, path);
    if (fsync(file.get()) != 0) fail_to("write", path);
    if (std::rename(temporary.c_str(), target.c_str()) != 0) fail_to("replace", path);
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
  // Makes the new name last. It is in place by now, so a failure here is none of the call's.
  const Descriptor parent(open(directory.empty() ? "." : directory.c_str(), O_RDONLY | O_CLOEXEC));
  if (parent.is_open()) fsync(parent.get());
}

}  // namespace gemm8::detail
