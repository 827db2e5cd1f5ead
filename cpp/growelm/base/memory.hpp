// Large allocations, and the refusal of those that cannot fit.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

namespace growelm::GROWELM_SIMD {

constexpr std::size_t kCacheLine = 64;

struct OutOfMemory : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The bytes of the machine, or of the container if it has fewer. `root` leads to /proc and /sys.
double memory_limit(const std::string& root = "");

// Systems hand out more memory than they have and kill the process that touches it, so a job's
// total is checked before it starts. Bytes are doubles because the products can pass 2^63.
void require_memory(double bytes, const char* advice);

// Tells the system that these pages of a read-only file mapping need not stay resident.
void release_pages(const char* begin, const char* end);

// For a large block that is about to be filled: it spares most page faults and TLB misses.
void prefer_huge_pages(const void* begin, std::size_t bytes);

// This thread's workspace for the operands of a product: half of the second-level cache. The first
// call allocates it, so a ThreadPool makes that call for each of its threads.
std::pair<void*, std::size_t> packing_workspace();

enum class Filled { wholly, in_parts };

class Storage {
 public:
  explicit Storage(double bytes, Filled filled = Filled::wholly);
  void* address() const { return aligned_; }

 private:
  struct Free {
    void operator()(void* block) const;
    std::size_t size;
  };
  std::unique_ptr<void, Free> block_;
  void* aligned_;
};

}  // namespace growelm::GROWELM_SIMD
