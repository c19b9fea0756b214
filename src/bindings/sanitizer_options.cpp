// Defaults for AddressSanitizer. It would ask JavaScript for a stack trace at every allocation, which makes tests tens
// of times slower. A report still has the stack of the bad access itself.
#if __has_feature(address_sanitizer)
extern "C" const char* __asan_default_options() { return "malloc_context_size=0"; }
#endif
