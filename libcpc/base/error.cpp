#include "base/error.hpp"

#include <cerrno>
#include <cstring>
#include <system_error>

namespace cpc {
namespace {

std::string compose(const std::string& operation, const std::string& cause, int code,
                    const std::string& remedy) {
    std::string text = "cannot " + operation + ": ";
    text += cause.empty() ? std::generic_category().message(code) : cause;
    if (const char* name = code != 0 ? strerrorname_np(code) : nullptr) {
        text += std::string(" (") + name + ")";
    }
    return remedy.empty() ? text + "." : text + ". " + remedy;
}

}  // namespace

Error::Error(const std::string& operation, const std::string& cause, int code, const std::string& remedy)
    : std::runtime_error(compose(operation, cause, code, remedy)), code_(code) {}

Error Error::from_errno(const std::string& operation, const std::string& remedy) {
    return {operation, "", errno, remedy};
}

}  // namespace cpc
