// Buffers that lie against guard pages. Sanitizers do not see what generated code touches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace gemm8::driver {

// Which end of each buffer touches a guard page. With `before`, buffers are page-aligned.
enum class Guard : uint8_t { after, before };

class Arena {
 public:
  // With `unaligned`, each buffer starts at an odd address.
  Arena(Guard guard, bool unaligned) : guard_(guard), unaligned_(unaligned) {}
  ~Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  // `name` must outlive the arena. Throws std::bad_alloc.
  std::span<std::byte> allocate(const char* name, size_t size);
  std::vector<std::span<const std::byte>> buffers_named(std::string_view name) const;
  void make_read_only(std::span<const std::byte> buffer);

  // Runs `call`, and describes its first access, from any thread, to a guard page or its first
  // write outside the writable buffers; "" if there was none. The call goes on after such a fault.
  std::string watch(const std::function<void()>& call);

 private:
  struct Region {
    const char* name;
    std::span<std::byte> mapping;
    std::span<std::byte> pages;
    std::span<std::byte> buffer;
    bool is_writable = true;

    std::string describe(const std::byte* address) const;
  };

  static bool absorb_fault(void* address);

  Guard guard_;
  bool unaligned_;
  std::vector<Region> regions_;
};

}  // namespace gemm8::driver
