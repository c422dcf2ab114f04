#include "profiling/syscalls/call_names.hpp"

#include <seccomp.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/count.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace cpc::client {

std::string call_name(std::size_t slot) {
    if (slot >= CPC_NAMED_CALLS) {
        return slot == CPC_32_BIT_CALLS ? "(32-bit)" : "(other)";
    }
    const std::unique_ptr<char, void (*)(void*)> name(
        seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, static_cast<int>(slot)), free);
    return name ? name.get() : "syscall_" + std::to_string(slot);
}

CallSet calls_named(const std::string& list) {
    std::vector<std::string> names;
    for (std::size_t slot = 0; slot < CPC_NAMED_CALLS; ++slot) {
        names.push_back(call_name(slot));
    }
    CallSet calls;
    for (const std::string& word : split(list, ',')) {
        const Count slot = parse_count(word).value_or(std::ranges::find(names, word) - names.begin());
        if (slot >= CPC_NAMED_CALLS) {
            throw Error("use --call " + quote(word), "this architecture has no such system call", 0,
                        suggest(word, names).erase(0, 1));
        }
        calls.set(static_cast<std::size_t>(slot));
    }
    if (calls.none()) {
        throw Error("use --call", "it names no call");
    }
    return calls;
}

}  // namespace cpc::client
