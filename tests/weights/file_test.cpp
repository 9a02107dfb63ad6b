// Packed weights on disk: the version 1 file, damaged and later files, and atomic saving.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <csignal>
#include <cstring>

#include "gemm8/gemm8.hpp"
#include "src/weights/format.hpp"
#include "tests/support/guarded.hpp"
#include "tests/support/isa.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/scratch_directory.hpp"
#include "tests/support/status.hpp"

namespace gemm8 {
namespace {

namespace fs = std::filesystem;
using detail::PackedHeader;
using detail::Section;
using detail::SectionEntry;
using test::read_file;
using test::ScratchDirectory;

// Never regenerate this file: it stands for those that users have saved.
const std::string kVersion1 = test::source_path("tests/weights/version1.gemm8");

// What it holds.
constexpr int kDepth = 7;
constexpr int kWidth = 19;
int8_t weight(int i, int j) { return static_cast<int8_t>(i * 89 + j * 37 + 128); }
float scale(int j) { return 0.25F * static_cast<float>(j + 1); }
int32_t zero_point(int j) { return j - 9; }
float bias(int j) { return 100 - static_cast<float>(j); }

Packed pack_the_same() {
  int8_t b[kDepth][kWidth];
  float scales[kWidth];
  int32_t zero_points[kWidth];
  float biases[kWidth];
  for (int j = 0; j < kWidth; ++j) {
    for (int i = 0; i < kDepth; ++i) b[i][j] = weight(i, j);
    scales[j] = scale(j);
    zero_points[j] = zero_point(j);
    biases[j] = bias(j);
  }
  return Packed::pack(kDepth, kWidth, row_major(&b[0][0]), per_column(scales),
                      per_column(zero_points), per_column(biases));
}

// The line of the process's map that holds `address`.
std::string mapping_of(const void* address) {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    const uintptr_t end = std::stoul(line.substr(line.find('-') + 1), nullptr, 16);
    if (reinterpret_cast<uintptr_t>(address) < end) return line;
  }
  return "";
}

class Version1 : public test::IsaTest {};
GEMM8_FOR_EACH_ISA(Version1);

TEST_P(Version1, IsMultipliedFromAReadOnlyMapping) {
  const Packed packed = Packed::load(kVersion1);
  const std::string mapping = mapping_of(packed.get()->panels);
  EXPECT_TRUE(mapping.ends_with("version1.gemm8") && mapping.find(" r--") != std::string::npos)
      << mapping;
  const uint8_t a[kDepth] = {255, 0, 1, 128, 77, 255, 3};
  float c[kWidth];
  Matmul(1, row_major(a), packed, row_major(c)).run(context);
  for (int j = 0; j < kWidth; ++j) {
    int sum = 0;
    for (int i = 0; i < kDepth; ++i) sum += a[i] * (weight(i, j) - zero_point(j));
    EXPECT_EQ(c[j], static_cast<float>(sum) * scale(j) + bias(j)) << j;
  }
}

TEST(Saving, WritesVersion1ByteForByte) {
  const ScratchDirectory directory;
  pack_the_same().save(directory / "weights");
  const std::string file = read_file(directory / "weights");
  EXPECT_EQ(file, read_file(kVersion1));
  const std::vector<std::byte> image = pack_the_same().serialize();
  EXPECT_EQ(std::string(reinterpret_cast<const char*>(image.data()), image.size()), file);
}

TEST(Saving, ThatFailsLeavesTheOldFileAndNoOther) {
  const ScratchDirectory directory;
  const std::string path = directory / "weights";
  test::write_file(path, "old");
  const Packed packed = pack_the_same();
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{1000, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const gemm8_status status = gemm8_packed_save(packed.get(), path.c_str());
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_REFUSED(status, "cannot write " + path, GEMM8_IO_ERROR);
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator(directory.path()), {}), 1);
}

TEST(Saving, KeepsLinksPermissionsAndReadersOfTheOldFile) {
  const ScratchDirectory directory;
  fs::copy_file(kVersion1, directory / "weights");
  fs::permissions(directory / "weights", fs::perms{0640});
  fs::create_symlink("weights", directory / "link");
  const Packed old = Packed::load(directory / "link");
  const int32_t column = 3;
  old.select(&column, 1).save(directory / "link");
  EXPECT_TRUE(fs::is_symlink(directory / "link"));
  EXPECT_EQ(fs::status(directory / "weights").permissions(), fs::perms{0640});
  EXPECT_EQ(Packed::load(directory / "weights").info().n, 1);
  EXPECT_EQ(old.serialize(), pack_the_same().serialize());
}

TEST(Saving, FollowsLinksToAFileThatIsNotThereYet) {
  const ScratchDirectory directory;
  fs::create_directory(directory / "sub");
  fs::create_symlink("../weights", directory / "sub/inner");
  fs::create_symlink("sub/inner", directory / "link");
  pack_the_same().save(directory / "link");
  EXPECT_TRUE(fs::is_symlink(directory / "link") && fs::is_symlink(directory / "sub/inner"));
  EXPECT_EQ(Packed::load(directory / "weights").serialize(), pack_the_same().serialize());

  fs::create_symlink("loop", directory / "loop");
  EXPECT_EQ(gemm8_packed_save(pack_the_same().get(), (directory / "loop").c_str()), GEMM8_IO_ERROR);
  EXPECT_TRUE(fs::is_symlink(directory / "loop"));
}

TEST(Saving, KeepsTheOwnerAndTheGroup) {
  const ScratchDirectory directory;
  const std::string path = directory / "weights";
  fs::copy_file(kVersion1, path);
  if (chown(path.c_str(), 1234, 5678) != 0) GTEST_SKIP() << "only root may give a file away";
  pack_the_same().save(path);
  struct stat status {};
  ASSERT_EQ(stat(path.c_str(), &status), 0);
  EXPECT_EQ(status.st_uid, 1234);
  EXPECT_EQ(status.st_gid, 5678);
}

TEST(Saving, KeepsTheAccessControlList) {
  constexpr const char* kName = "system.posix_acl_access";
  // Version 2, then pairs of (rights << 16 | tag, id): the owner, user 1234, group, mask, others.
  using List = std::array<uint32_t, 11>;
  constexpr List kList = {2, 0x60001, ~0U, 0x40002, 1234, 0x4, ~0U, 0x40010, ~0U, 0x20, ~0U};
  const ScratchDirectory directory;
  const std::string path = directory / "weights";
  fs::copy_file(kVersion1, path);
  if (setxattr(path.c_str(), kName, &kList, sizeof kList, 0) != 0) GTEST_SKIP() << "no lists here";
  pack_the_same().save(path);
  List kept{};
  getxattr(path.c_str(), kName, &kept, sizeof kept);
  EXPECT_EQ(kept, kList);
}

TEST(Paths, ThatAreNoFilesAreNamed) {
  const ScratchDirectory directory;
  const Packed packed = pack_the_same();
  ASSERT_EQ(mkfifo((directory / "pipe").c_str(), 0600), 0);
  gemm8_packed* loaded = nullptr;
  for (const auto& [path, cause] : {std::pair{directory / "no/such", "No such file"},
                                    {directory.path(), "not a regular file"},
                                    {directory / "pipe", "not a regular file"}}) {
    EXPECT_REFUSED(gemm8_packed_load(path.c_str(), &loaded), cause, GEMM8_IO_ERROR);
    EXPECT_REFUSED(gemm8_packed_save(packed.get(), path.c_str()), cause, GEMM8_IO_ERROR);
  }
  const std::string path = directory / "file";
  for (const auto& [content, cause] : {std::pair<std::string, const char*>{"", "truncated"},
                                       {"#!/bin/sh\n", "magic number"},
                                       {read_file(kVersion1) + "x", "header says"}}) {
    test::write_file(path, content);
    EXPECT_REFUSED(gemm8_packed_load(path.c_str(), &loaded), cause, GEMM8_BAD_FORMAT);
  }
  EXPECT_EQ(loaded, nullptr);
}

// The version 1 file, against a guard page, to be damaged.
class Image : public testing::Test {
 protected:
  Image() { restore(); }
  void restore() { std::memcpy(data, file.data(), file.size()); }
  gemm8_status open(int32_t flags = GEMM8_OPEN_SKIP_CHECKSUM) {
    gemm8_packed* handle = nullptr;
    const gemm8_status status =
        gemm8_packed_deserialize(data, file.size(), flags | GEMM8_OPEN_BORROW, &handle);
    opened = Packed(handle);
    return status;
  }

  std::string file = read_file(kVersion1);
  test::GuardedMemory memory{1 << 16};
  uint8_t* data = memory.place<uint8_t>(file.size());
  PackedHeader& header = *reinterpret_cast<PackedHeader*>(data);
  SectionEntry* sections = reinterpret_cast<SectionEntry*>(&header + 1);
  Packed opened;
};

TEST_F(Image, EveryTruncationIsRefused) {
  for (size_t size = 0; size < file.size(); ++size) {
    gemm8_packed* handle = nullptr;
    void* start = std::memcpy(memory.place(size), file.data(), size);
    const int32_t flags = GEMM8_OPEN_SKIP_CHECKSUM | (size % 64 == 0 ? GEMM8_OPEN_BORROW : 0);
    EXPECT_REFUSED(gemm8_packed_deserialize(start, size, flags, &handle), "truncated",
                   GEMM8_BAD_FORMAT);
  }
}

TEST_F(Image, EveryFlippedBitIsRefused) {
  ASSERT_OK(open(0));
  for (size_t bit = 0; bit < file.size() * 8; ++bit) {
    data[bit / 8] ^= 1 << bit % 8;
    ASSERT_EQ(open(0), GEMM8_BAD_FORMAT) << bit;
    data[bit / 8] ^= 1 << bit % 8;
  }
}

TEST_F(Image, BoundsHoldWithoutTheChecksum) {
  const std::pair<std::function<void()>, const char*> damages[] = {
      {[&] { header.version = 2; }, "format version 2"},
      {[&] { header.weight_bits = 4; }, "later version"},
      {[&] { header.k_group = 32; }, "later version"},
      {[&] { header.reserved.back() = 1; }, "later version"},
      {[&] { header.n = -1; }, "claims"},
      {[&] { header.count = 0; }, "claims"},
      {[&] { header.k = 65; }, "wrong size"},
      {[&] { header.k = header.n = header.count = INT32_MAX; }, "wrong size"},
      {[&] { header.section_count = 200; }, "does not fit"},
      {[&] { header.section_count = 1; }, "no column sums"},
      {[&] { header.image_bytes -= 64; }, "misplaced"},
      {[&] { sections[0].offset = 0; }, "misplaced"},
      {[&] { sections[4].offset = -64; }, "misplaced"},
      {[&] { sections[4].bytes = -64; }, "misplaced"},
      {[&] { sections[1].offset += 4; }, "misplaced"},
      {[&] { sections[4].kind = Section::scales; }, "repeated"},
      {[&] { sections[4].kind = Section{99}; }, "requires a section of kind 99"},
  };
  for (const auto& [damage, words] : damages) {
    restore();
    damage();
    EXPECT_REFUSED(open(), words, GEMM8_BAD_FORMAT);
  }
}

TEST_F(Image, AnUnknownOptionalSectionIsIgnoredAndKept) {
  sections[4].kind = Section{99};
  sections[4].flags = 0;
  ASSERT_OK(open());
  EXPECT_EQ(opened.info().bias, nullptr);
  const std::vector<std::byte> again = opened.serialize();
  EXPECT_EQ(again.size(), file.size());
  EXPECT_EQ(Packed::deserialize(again.data(), again.size()).info().scales[2], scale(2));
}

TEST_F(Image, IsCopiedUnlessBorrowed) {
  ASSERT_OK(open(0));
  EXPECT_EQ(static_cast<const void*>(opened.get()->image), data);
  const Packed copy = Packed::deserialize(data, file.size());
  std::fill_n(data, file.size(), 0);
  EXPECT_EQ(copy.serialize(), pack_the_same().serialize());
  gemm8_packed* handle = nullptr;
  EXPECT_REFUSED(gemm8_packed_deserialize(data + 8, 200, GEMM8_OPEN_BORROW, &handle),
                 "multiple of 64");
  EXPECT_REFUSED(gemm8_packed_serialize(copy.get(), data, file.size() - 1), "buffer_size");
}

// A model file holds many images, and each is opened with all that is left of the file.
TEST_F(Image, IsCopiedWithoutWhatFollowsIt) {
  gemm8_packed* handle = nullptr;
  ASSERT_OK(gemm8_packed_deserialize(data, size_t{1} << 50, 0, &handle));
  EXPECT_EQ(Packed(handle).serialize(), pack_the_same().serialize());
}

TEST(Selecting, ReadsOnlyThePanelsOfTheChosenColumns) {
  constexpr int64_t kSide = 1024;  // a panel is four pages
  constexpr size_t kPage = 4096;
  std::vector<int8_t> b(kSide * kSide);
  for (size_t i = 0; i < b.size(); ++i) b[i] = static_cast<int8_t>(i % 251);
  const Packed whole = Packed::pack(kSide, kSide, row_major(b.data()));
  const size_t size = whole.info().bytes;
  const test::GuardedMemory memory(size);
  std::byte* image = memory.place(size, test::Guard::before);
  ASSERT_OK(gemm8_packed_serialize(whole.get(), image, size));
  const Packed borrowed = Packed::deserialize(image, size, GEMM8_OPEN_BORROW);
  ASSERT_EQ(mprotect(image + 5 * kPage, 247 * kPage, PROT_NONE), 0);
  const int32_t columns[] = {1023, 0, 15, 1008};
  EXPECT_EQ(borrowed.select(columns, 4).serialize(), whole.select(columns, 4).serialize());
}

}  // namespace
}  // namespace gemm8
