// With AVX2, Eigen starts a loop at a vector's first 32-byte boundary, and rounds the elements
// before it differently. So that the draws never depend on where malloc puts a vector, every
// allocation in the program is aligned to 32 bytes. glibc lets a program replace these.
#include <cstdlib>
#include <cstring>
extern "C" {
[[gnu::used]] void* malloc(std::size_t size) noexcept { return aligned_alloc(32, size); }
[[gnu::used]] void* calloc(std::size_t count, std::size_t size) noexcept {
  std::size_t total;
  void* block = __builtin_mul_overflow(count, size, &total) ? nullptr : aligned_alloc(32, total);
  return block ? std::memset(block, 0, total) : nullptr;
}
}
