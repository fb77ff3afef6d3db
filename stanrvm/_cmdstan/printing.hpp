// printf's conversion of the draws to text takes a quarter of a small run. to_chars
// writes the same digits several times faster.
#include <algorithm>
#include <charconv>
#include <locale>
#ifdef __cpp_lib_to_chars
namespace {
struct QuickNumbers : std::num_put<char> {
  iter_type do_put(iter_type out, std::ios_base& io, char fill, double x) const override {
    const auto special = io.floatfield | io.showpos | io.showpoint | io.uppercase;
    if ((io.flags() & special) || io.width() || io.precision() > 30) {
      return std::num_put<char>::do_put(out, io, fill, x);
    }
    char text[64];
    char* end = std::to_chars(text, text + 64, x, std::chars_format::general, io.precision()).ptr;
    return std::copy(text, end, out);
  }
};
const std::locale usual = std::locale::global(std::locale(std::locale(), new QuickNumbers));
}  // namespace
#endif
