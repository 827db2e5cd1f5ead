#include "growelm/base/memory.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <fstream>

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

Storage::Storage(double bytes) {
  constexpr const char* advice = "Use fewer nodes or rows.";
  require_memory(bytes, advice);
  std::size_t size = static_cast<std::size_t>(bytes) + kCacheLine;
  block_.reset(std::malloc(size));
  if (!block_) refuse_memory(bytes, advice);
  aligned_ = block_.get();
  std::align(kCacheLine, size - kCacheLine, aligned_, size);
#ifdef __linux__
  // Huge pages spare most of the page faults and TLB misses of a tall matrix.
  const auto* begin = static_cast<const char*>(aligned_);
  if (bytes >= 4 * kMiB) advise_whole_pages(begin, begin + size, MADV_HUGEPAGE);
#endif
}

}  // namespace growelm::GROWELM_SIMD
