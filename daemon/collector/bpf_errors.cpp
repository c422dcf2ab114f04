#include "collector/bpf_errors.hpp"

#include <bpf/libbpf.h>

#include <cstdio>
#include <memory>
#include <utility>

#include "runtime/log.hpp"

namespace cpc {
namespace {

/// The verifier and the making of a map fail with the same codes, so only libbpf's words tell them apart.
thread_local bool verifier_refused = false;

int log_libbpf(libbpf_print_level level, const char* format, va_list arguments) {
    char* text = nullptr;
    if (level == LIBBPF_WARN && vasprintf(&text, format, arguments) >= 0) {
        const std::unique_ptr<char, void (*)(void*)> owner(text, free);
        note_libbpf_warning(text);
    }
    return 0;
}

}  // namespace

void listen_to_libbpf() {
    libbpf_set_print(log_libbpf);
}

void note_libbpf_warning(std::string_view text) {
    verifier_refused = verifier_refused || text.find("BPF program load failed") != std::string_view::npos;
    log::debug(std::string(text));
}

void check_bpf(int result, const char* operation) {
    const bool by_verifier = std::exchange(verifier_refused, false);
    if (result >= 0) {
        return;
    }
    if (result == -EPERM) {
        throw Error(operation, "", EPERM,
                    "Run cpcd as root, or with the capabilities CAP_BPF, CAP_PERFMON and CAP_SYS_ADMIN.");
    }
    if (result == -E2BIG && by_verifier) {
        throw Error(operation, "this kernel's verifier finds it too complex", E2BIG,
                    "Count fewer events, and report this with the output of --log-level debug.");
    }
    throw Error(operation, "", -result,
                (result == -ENOMEM || result == -E2BIG) && !by_verifier
                    ? "Lower max-threads."
                    : "cpcd needs Linux 5.10 or later; --log-level debug shows the kernel's reason.");
}

}  // namespace cpc
