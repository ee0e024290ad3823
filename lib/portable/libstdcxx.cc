// The two functions that GCC 12's programs would take from GLIBCXX_3.4.30. They are defined by
// their mangled names, because the headers declare them as exported.
#include <cstdio>

#pragma GCC visibility push(hidden)
extern "C" {

// std::__glibcxx_assert_fail, which _GLIBCXX_ASSERTIONS calls.
[[noreturn]] void FailAssertion(const char* file, int line, const char* function,
                                const char* condition) asm("_ZSt21__glibcxx_assert_failPKciS0_S0_");
void FailAssertion(const char* file, int line, const char* function, const char* condition) {
  if (file != nullptr && function != nullptr && condition != nullptr) {
    std::fprintf(stderr, "%s:%d: %s: Assertion '%s' failed.\n", file, line, function, condition);
  }
  __builtin_abort();
}

// std::condition_variable::wait. The newer version differs only in letting pthread_cancel unwind
// through it, and nothing here cancels a thread.
__attribute__((visibility("default"))) void OlderWait(void* variable, void* lock);
asm(".symver OlderWait, _ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE@GLIBCXX_3.4.11");
void Wait(void* variable,
          void* lock) asm("_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE");
void Wait(void* variable, void* lock) { OlderWait(variable, lock); }

}  // extern "C"
#pragma GCC visibility pop
