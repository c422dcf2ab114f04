// Linux's own inheritance adds every child's counts to its parent's, and gives a child no way to read or
// restart its share. A thread with counts of its own must open them before it runs the caller's code, so the
// library interposes pthread_create and thrd_create. It passes each call on untouched unless the calling
// thread is bound with CPC_BIND_LWP_INHERIT.
#include "bind/inheritance.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <threads.h>

#include "bind/thread_binding.hpp"

namespace cpc::bind {
namespace {

template <class Result>
struct Launch {
    Result (*body)(void*);
    void* argument;
    InheritedSet inherited;

    static Result run(void* address) {
        std::unique_ptr<Launch> launch(static_cast<Launch*>(address));
        Result (*const body)(void*) = launch->body;
        void* const argument = launch->argument;
        inherit(launch->inherited);
        launch.reset();
        return body(argument);
    }
};

/// `create` takes a body and its argument, and returns 0 for success.
template <class Result, class Create>
int start_thread(Result (*body)(void*), void* argument, int no_memory, Create create) {
    std::optional<InheritedSet> inherited = set_to_inherit();
    if (!inherited) {
        return create(body, argument);
    }
    auto* launch = new (std::nothrow) Launch<Result>{body, argument, std::move(*inherited)};
    const int result = launch != nullptr ? create(Launch<Result>::run, launch) : no_memory;
    if (result != 0) {
        delete launch;
    }
    return result;
}

/// The definition of `name` that follows this library's or, if none does, the first one: the C library's.
template <class Function>
Function* next_definition(std::atomic<void*>& known, const char* name) {
    if (known == nullptr) {
        void* next = dlsym(RTLD_NEXT, name);
        known = next != nullptr ? next : dlsym(RTLD_DEFAULT, name);
    }
    return reinterpret_cast<Function*>(known.load());
}

std::atomic<void*> next_pthread_create;
std::atomic<void*> next_thrd_create;

}  // namespace

void require_inheritance() {
    if (next_definition<void>(next_pthread_create, "pthread_create") ==
        dlsym(RTLD_DEFAULT, "pthread_create")) {
        throw Refusal(
            CPC_RESOURCE_UNAVAIL,
            Error("have new threads inherit the set", "libcpc was loaded after the C library", ENOTSUP,
                  "Link the program itself with -lcpc, name libcpc.so.0 in LD_PRELOAD, or bind the "
                  "set in each thread."));
    }
}

}  // namespace cpc::bind

using namespace cpc::bind;

#pragma GCC visibility push(default)

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*),
                   void* argument) noexcept {
    using Create = int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*);
    return start_thread(body, argument, EAGAIN, [&](auto* first, void* its_argument) {
        return next_definition<Create>(next_pthread_create, "pthread_create")(thread, attributes, first,
                                                                              its_argument);
    });
}

int thrd_create(thrd_t* thread, thrd_start_t body, void* argument) {
    using Create = int(thrd_t*, thrd_start_t, void*);
    return start_thread(body, argument, thrd_nomem, [&](auto* first, void* its_argument) {
        return next_definition<Create>(next_thrd_create, "thrd_create")(thread, first, its_argument);
    });
}

#pragma GCC visibility pop
