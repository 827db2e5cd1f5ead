// Aligned allocation with a small free list, under the cgroup's memory limit.
#include "growelm/base/memory.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <mutex>

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace growelm::GROWELM_SIMD {
namespace {

constexpr double kMiB = 1 << 20;

[[noreturn]] void refuse_memory(double bytes, const char* advice) {
  char message[400];
  std::snprintf(message, sizeof message,
                "This needs %.1f GiB of memory, more than is available here (%.1f GiB in all). %s",
                bytes / kMiB / 1024, memory_limit() / kMiB / 1024, advice);
  throw OutOfMemory(message);
}

// The last blocks that were freed, oldest first. The system would take them back, and to fault
// their pages in again is a fifth of a small fit, in a stream or a search that repeats its shapes.
struct Spares {
  static constexpr std::size_t kMin = 1 << 15, kMax = 4 << 20, kMaxInAll = 32 << 20, kCount = 64;
  struct Block {
    void* address;
    std::size_t size;
  };

  void* remove(std::size_t index) {
    const Block block = blocks[index];
    std::copy(blocks + index + 1, blocks + count--, blocks + index);
    bytes -= block.size;
    return block.address;
  }

  std::mutex mutex;  // only ever tried, so that a forked child cannot hang on it
  Block blocks[kCount];
  std::size_t count, bytes;
} spares;

void* allocate(std::size_t size) {
  const std::unique_lock lock(spares.mutex, std::try_to_lock);
  for (std::size_t i = 0; lock && size >= Spares::kMin && i < spares.count; ++i)
    if (spares.blocks[i].size == size) return spares.remove(i);
  return std::malloc(size);
}

#ifdef __linux__
void advise_whole_pages(const char* begin, const char* end, int advice) {
  const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const auto first = (reinterpret_cast<std::uintptr_t>(begin) + page - 1) / page * page;
  const auto last = reinterpret_cast<std::uintptr_t>(end) / page * page;
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, advice);
}
#endif

}  // namespace

double memory_limit([[maybe_unused]] const std::string& root) {
#ifdef _WIN32
  MEMORYSTATUSEX status{sizeof status};
  GlobalMemoryStatusEx(&status);
  return static_cast<double>(status.ullTotalPhys);
#else
  double least = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE), limit;
  std::ifstream groups(root + "/proc/self/cgroup");
  // A line is "id:controllers:path". The limit of any group above binds too; "max" is none.
  for (std::string line; std::getline(groups, line);) {
    const bool v2 = line.rfind("0::", 0) == 0;
    if (!v2 && line.find("memory") > line.find('/')) continue;
    for (std::string path = line.substr(line.find('/')) + "/"; !path.empty();) {
      path.erase(path.rfind('/'));
      const auto file = v2 ? path + "/memory.max" : "/memory" + path + "/memory.limit_in_bytes";
      if (std::ifstream(root + "/sys/fs/cgroup" + file) >> limit) least = std::min(least, limit);
    }
  }
  return least;
#endif
}

void require_memory(double bytes, const char* advice) {
  if (bytes > 64 * kMiB && bytes > memory_limit()) refuse_memory(bytes, advice);
}

void release_pages([[maybe_unused]] const char* begin, [[maybe_unused]] const char* end) {
#ifdef __linux__
  advise_whole_pages(begin, end, MADV_DONTNEED);
#endif
}

void prefer_huge_pages([[maybe_unused]] const void* begin, [[maybe_unused]] std::size_t bytes) {
#ifdef __linux__
  const auto* first = static_cast<const char*>(begin);
  if (bytes >= 4 << 20) advise_whole_pages(first, first + bytes, MADV_HUGEPAGE);
#endif
}

std::pair<void*, std::size_t> packing_workspace() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  static const long cache = sysconf(_SC_LEVEL2_CACHE_SIZE);
#else
  constexpr long cache = 0;
#endif
  const std::size_t bytes = std::clamp<long>(cache > 0 ? cache / 2 : 256 << 10, 128 << 10, 1 << 20);
  thread_local const Storage workspace(static_cast<double>(bytes));
  return {workspace.address(), bytes};
}

void Storage::Free::operator()(void* block) const {
  const std::unique_lock lock(spares.mutex, std::try_to_lock);
  if (!lock || size < Spares::kMin || size > Spares::kMax) return std::free(block);
  while (spares.count == Spares::kCount || spares.bytes + size > Spares::kMaxInAll)
    std::free(spares.remove(0));
  spares.blocks[spares.count++] = {block, size};
  spares.bytes += size;
}

Storage::Storage(double bytes, Filled filled) {
  constexpr const char* advice = "Use fewer nodes or rows.";
  require_memory(bytes, advice);
  std::size_t size = static_cast<std::size_t>(bytes) + kCacheLine;
  block_ = {allocate(size), Free{size}};
  if (!block_) refuse_memory(bytes, advice);
  aligned_ = block_.get();
  std::align(kCacheLine, size - kCacheLine, aligned_, size);
#ifdef __linux__
  const auto* begin = static_cast<const char*>(aligned_);
  // One touch brings in a whole huge page, which a large block with gaps cannot afford.
  if (filled == Filled::in_parts && bytes >= 256 * kMiB)
    advise_whole_pages(begin, begin + size, MADV_NOHUGEPAGE);
  else
    prefer_huge_pages(begin, size);
#endif
}

}  // namespace growelm::GROWELM_SIMD
