#include "output/output.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "base/error.hpp"
#include "base/text.hpp"
#include "output/printable.hpp"

namespace cpc::client {

Output::Output(const std::string& path) : name_(quote(path)) {
    // Opening /dev/stderr anew would empty the log that it leads to.
    struct stat named {};
    struct stat stream {};
    for (const int fd : {STDOUT_FILENO, STDERR_FILENO}) {
        if (stat(path.c_str(), &named) == 0 && fstat(fd, &stream) == 0 && named.st_dev == stream.st_dev &&
            named.st_ino == stream.st_ino) {
            stream_ = fd;
            return;
        }
    }
    file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOCTTY, 0666));
    if (!file_) {
        throw Error::from_errno("write to " + name_, "Name a file that you may create.");
    }
}

Output Output::standard_error() {
    Output output;
    output.stream_ = STDERR_FILENO;
    output.name_ = "standard error";
    return output;
}

void Output::write(std::string_view text) const {
    while (!text.empty()) {
        const ssize_t written =
            TEMP_FAILURE_RETRY(::write(file_ ? file_.get() : stream_, text.data(), text.size()));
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
