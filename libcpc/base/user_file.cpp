#include "base/user_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace cpc {

std::string read_user_file(const std::string& path, const std::string& what, std::size_t most_kib) {
    const std::string operation = "read " + what + " " + quote(path);
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
    if (!file) {
        throw Error::from_errno(operation);
    }
    std::string text;
    std::array<char, 4096> block{};
    while (const ssize_t got = TEMP_FAILURE_RETRY(read(file.get(), block.data(), block.size()))) {
        if (got < 0) {
            throw Error::from_errno(operation);
        }
        if (text.append(block.data(), got).size() > most_kib * 1024) {
            const std::string limit = most_kib % 1024 == 0 ? std::to_string(most_kib / 1024) + " MiB"
                                                           : std::to_string(most_kib) + " KiB";
            throw Error(operation, "it is larger than the limit of " + limit, 0,
                        "Check that it is the right file.");
        }
    }
    return text;
}

}  // namespace cpc
