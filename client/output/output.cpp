#include "output/output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/error.hpp"
#include "base/text.hpp"
#include "output/printable.hpp"

namespace cpc::client {

Output::Output(const std::string& path) : name_(quote(path)) {
    file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666));
    if (!file_) {
        throw Error::from_errno("write to " + name_, "Name a file that you may create.");
    }
}

void Output::write(std::string_view text) const {
    while (!text.empty()) {
        const ssize_t written =
            TEMP_FAILURE_RETRY(::write(file_ ? file_.get() : STDOUT_FILENO, text.data(), text.size()));
        if (written < 0) {
            throw Error::from_errno("write to " + name_);
        }
        text.remove_prefix(written);
    }
}

void tell_user(std::string_view message) {
    std::fprintf(stderr, "cpc: %s\n", printable(message).text.c_str());
}

}  // namespace cpc::client
