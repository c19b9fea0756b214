// Emscripten demangles the type of an exception that reaches JavaScript, and so would link libc++abi's demangler, a
// twentieth of the engine. With this in its place, the type keeps its mangled name.
#include <cstddef>

#if !__has_feature(address_sanitizer)
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" char* __cxa_demangle(const char* /*name*/, char* /*buffer*/, size_t* /*size*/, int* status) {
  constexpr int kInvalidName = -2;
  if (status != nullptr) *status = kInvalidName;
  return nullptr;
}
#endif
