#include "src/os/thread_limits.hpp"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "gemm8/gemm8.h"
#include "src/os/cancellation.hpp"
#include "src/os/process.hpp"

namespace gemm8::detail {
namespace {

constexpr int kNoLimit = GEMM8_MAX_THREADS;

// Empty if it cannot be read.
std::string read_file(const std::string& path) {
  const NoCancellation no_cancellation;
  const auto close = [](FILE* stream) { std::fclose(stream); };
  const std::unique_ptr<FILE, decltype(close)> file(std::fopen(path.c_str(), "re"), close);
  std::string text;
  char block[512];
  while (file && std::fgets(block, sizeof block, file.get()) != nullptr) text += block;
  return text;
}

// Removes the first field from `text`, with its separator, and returns it.
std::string_view take_field(std::string_view& text, char separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), field.size() + 1));
  return field;
}

// 0 unless `text` starts with a number.
int64_t leading_number(std::string_view text) {
  int64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

int as_limit(int64_t count) {
  return count < 1 || count > kNoLimit ? kNoLimit : static_cast<int>(count);
}

bool lists_cpu(std::string_view controllers) {
  while (!controllers.empty()) {
    if (take_field(controllers, ',') == "cpu") return true;
  }
  return false;
}

// No quota is spelled "max" in version 2 and -1 in version 1.
int read_quota(const std::string& directory, bool is_v2) {
  const std::string text = is_v2 ? read_file(directory + "/cpu.max")
                                 : read_file(directory + "/cpu.cfs_quota_us") + " " +
                                       read_file(directory + "/cpu.cfs_period_us");
  std::string_view fields = text;
  const int64_t quota = leading_number(take_field(fields, ' '));
  const int64_t period = leading_number(fields);
  return quota > 0 && period > 0 ? as_limit((quota - 1) / period + 1) : kNoLimit;
}

// From lines such as "4:cpu,cpuacct:/pod/a" and "0::/pod/a".
std::string_view find_group(std::string_view lines, bool is_v2) {
  while (!lines.empty()) {
    std::string_view line = take_field(lines, '\n');
    take_field(line, ':');
    const std::string_view controllers = take_field(line, ':');
    if (is_v2 ? controllers.empty() : lists_cpu(controllers)) return line;
  }
  return {};
}

// `mount` is a line of mountinfo: "ID PARENT DEVICE ROOT POINT OPTIONS... - TYPE SOURCE OPTIONS".
int limit_of_mount(std::string_view mount, std::string_view groups, const std::string& root) {
  for (int skipped = 0; skipped < 3; ++skipped) take_field(mount, ' ');
  const std::string_view mounted_group = take_field(mount, ' ');
  const std::string mount_point = root + std::string(take_field(mount, ' '));
  while (!mount.empty() && take_field(mount, ' ') != "-") continue;
  const std::string_view type = take_field(mount, ' ');
  take_field(mount, ' ');
  const bool is_v2 = type == "cgroup2";
  if (!is_v2 && !(type == "cgroup" && lists_cpu(mount))) return kNoLimit;

  // A container sees its own group at the mount point, under whatever name.
  std::string_view group = find_group(groups, is_v2);
  if (mounted_group != "/") {
    group = group.starts_with(mounted_group) ? group.substr(mounted_group.size()) : "";
  }
  int limit = read_quota(mount_point, is_v2);
  for (; group.size() > 1 && group[0] == '/'; group = group.substr(0, group.rfind('/'))) {
    limit = std::min(limit, read_quota(mount_point + std::string(group), is_v2));
  }
  return limit;
}

}  // namespace

int find_cgroup_limit(const std::string& root) {
  const std::string groups = read_file(root + "/proc/self/cgroup");
  const std::string mounts = read_file(root + "/proc/self/mountinfo");
  int limit = kNoLimit;
  for (std::string_view lines = mounts; !lines.empty();) {
    limit = std::min(limit, limit_of_mount(take_field(lines, '\n'), groups, root));
  }
  return limit;
}

int find_quota_limit() noexcept {
  try {
    return find_cgroup_limit("");
  } catch (const std::bad_alloc&) {
    return kNoLimit;
  }
}

int find_variable_limit() noexcept {
  // It may be a list, with a count for each level of nesting.
  const char* text = environment_variable("OMP_NUM_THREADS");
  return text == nullptr ? kNoLimit : as_limit(std::strtol(text, nullptr, 10));
}

}  // namespace gemm8::detail
