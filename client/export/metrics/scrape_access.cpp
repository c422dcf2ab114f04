#include "export/metrics/scrape_access.hpp"

#include <fmt/core.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <span>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/user_file.hpp"
#include "base/words.hpp"
#include "export/metrics/tcp_peer.hpp"
#include "output/output.hpp"

namespace cpc::client {
namespace {

/// Nothing limits the rate of guesses.
constexpr std::size_t shortest_token = 16;
/// Half of what a request may have.
constexpr std::size_t most_token_kib = 4;

/// The time depends only on the length of `offered`, so it tells nothing of the token.
bool is_the_token(std::string_view offered, const std::string& token) {
    // Volatile, or the compiler could stop at the first difference.
    volatile std::size_t difference = offered.size() ^ token.size();
    for (std::size_t at = 0; at < offered.size(); ++at) {
        difference = difference | static_cast<unsigned char>(offered[at] ^ token[at % token.size()]);
    }
    return difference == 0;
}

/// A TCP socket has no groups, so the user database decides. The page's thread looks up users as well, hence
/// the reentrant calls.
bool is_in_reader_group(uid_t uid) {
    std::vector<char> group_text(1 << 20);
    std::vector<char> user_text(1 << 16);
    group readers{};
    passwd user{};
    group* found_group = nullptr;
    passwd* found_user = nullptr;
    getgrnam_r("cpc", &readers, group_text.data(), group_text.size(), &found_group);
    getpwuid_r(uid, &user, user_text.data(), user_text.size(), &found_user);
    if (found_group == nullptr || found_user == nullptr) {
        return false;
    }
    std::vector<gid_t> groups(NGROUPS_MAX);
    int count = NGROUPS_MAX;
    return getgrouplist(user.pw_name, user.pw_gid, groups.data(), &count) >= 0 &&
           std::ranges::count(std::span(groups).first(count), readers.gr_gid) != 0;
}

}  // namespace

std::optional<std::string> ScrapeAccess::refusal(int socket, std::string_view authorization) const {
    constexpr std::string_view scheme = "bearer ";
    const bool offers_token = lower_case(authorization.substr(0, scheme.size())) == scheme;
    if (everyone ||
        (token && offers_token && is_the_token(trimmed(authorization.substr(scheme.size())), *token))) {
        return std::nullopt;
    }
    const std::string about_token = !token         ? "The exporter has no token; see --token-file."
                                    : offers_token ? "The bearer token is wrong."
                                                   : "The request has no bearer token.";
    try {
        const auto uid = local_peer_uid(socket);
        if (!uid) {
            return "The client is no process of this host. " + about_token;
        }
        if (*uid == 0 || is_in_reader_group(*uid)) {
            return std::nullopt;
        }
        return fmt::format("The client, uid {}, is neither root nor in group cpc. {}", *uid, about_token);
    } catch (const Error& error) {
        return fmt::format("The exporter {} {}", error.what(), about_token);
    }
}

std::optional<std::string> read_scrape_token(std::optional<std::string> file) {
    if (const char* credentials = std::getenv("CREDENTIALS_DIRECTORY"); !file && credentials != nullptr) {
        const std::string path = credentials + std::string("/cpc-metrics.token");
        if (access(path.c_str(), F_OK) == 0 || errno != ENOENT) {
            file = path;
        }
    }
    if (!file) {
        return std::nullopt;
    }
    std::string text = read_user_file(*file, "the token file", most_token_kib);
    text.erase(text.find_last_not_of(" \t\r\n") + 1);
    const std::string token(trimmed(text));
    if (token.size() < shortest_token ||
        !std::ranges::all_of(token, [](char byte) { return byte > ' ' && byte <= '~'; })) {
        throw Error(
            "use the token file " + quote(*file),
            fmt::format("it must have one word of at least {} printable ASCII characters", shortest_token), 0,
            "Make one with `head -c 24 /dev/urandom | base64`.");
    }
    if (struct stat status{}; stat(file->c_str(), &status) == 0 && (status.st_mode & S_IROTH) != 0) {
        tell_user("the mode of the token file " + quote(*file) + " lets every user read it; see chmod(1)");
    }
    return token;
}

}  // namespace cpc::client
