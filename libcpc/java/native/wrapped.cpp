// Replacements for symbols of the C library. The linker's --wrap applies them within this library alone.
#include <cstdio>

#pragma GCC visibility push(default)
extern "C" FILE* __real_stdout;
extern "C" FILE* __real_stderr;
#pragma GCC visibility pop

extern "C" {

// libpfm.a is compiled for executables: it can reach only variables of the file that it is linked into.
FILE* __wrap_stdout = __real_stdout;
FILE* __wrap_stderr = __real_stderr;

// A JVM exits while its other threads are still in native code, so no static object may be destroyed.
int __wrap___cxa_atexit(void (*)(void*), void*, void*) {
    return 0;
}
}
