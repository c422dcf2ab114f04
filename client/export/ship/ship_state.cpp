#include "export/ship/ship_state.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <limits>

#include "base/count.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace cpc::client {
namespace {

/// Nanoseconds since 1970, in decimal.
constexpr const char* shipped_until_file = "/shipped-until";

}  // namespace

std::optional<WallTime> read_shipped_until(const std::string& directory) {
    const auto end = parse_count(read_text(directory + shipped_until_file).value_or(""));
    if (!end || *end > std::numeric_limits<Duration::rep>::max()) {
        return std::nullopt;
    }
    return WallTime(Duration(static_cast<Duration::rep>(*end)));
}

void write_shipped_until(const std::string& directory, WallTime end) {
    const std::string path = directory + shipped_until_file;
    const std::string draft = path + ".new";
    const std::string text = std::to_string(end.time_since_epoch().count()) + "\n";
    const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0644));
    if (!file || fchmod(file.get(), 0644) != 0 ||
        write(file.get(), text.data(), text.size()) != static_cast<ssize_t>(text.size()) ||
        std::rename(draft.c_str(), path.c_str()) != 0) {
        throw Error::from_errno("write " + quote(path));
    }
}

}  // namespace cpc::client
