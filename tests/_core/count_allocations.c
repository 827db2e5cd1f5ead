/* Preloaded by test_allocation.py: counts the allocations that watched code asks glibc for. */
#include <errno.h>
#include <stddef.h>
#include <stdint.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void*, size_t),
    *__libc_memalign(size_t, size_t);

enum { kMostRanges = 64 };
static uintptr_t begins[kMostRanges], ends[kMostRanges];
static int ranges;
static _Atomic long count;

void watch(uintptr_t begin, uintptr_t end) {
  begins[ranges] = begin;
  ends[ranges++] = end;
}

long allocations(void) { return count; }

static void note(void* caller) {
  for (int i = 0; i < ranges; ++i)
    if (begins[i] <= (uintptr_t)caller && (uintptr_t)caller < ends[i]) ++count;
}

void* malloc(size_t size) {
  note(__builtin_return_address(0));
  return __libc_malloc(size);
}

void* calloc(size_t items, size_t size) {
  note(__builtin_return_address(0));
  return __libc_calloc(items, size);
}

void* realloc(void* block, size_t size) {
  note(__builtin_return_address(0));
  return __libc_realloc(block, size);
}

void* aligned_alloc(size_t alignment, size_t size) {
  note(__builtin_return_address(0));
  return __libc_memalign(alignment, size);
}

int posix_memalign(void** block, size_t alignment, size_t size) {
  note(__builtin_return_address(0));
  return (*block = __libc_memalign(alignment, size)) ? 0 : ENOMEM;
}
