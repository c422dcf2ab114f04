#include "server/socket_file.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace cpc {
namespace {

sockaddr_un address_of(const std::string& path) {
    sockaddr_un address{.sun_family = AF_UNIX};
    if (path.size() >= sizeof(address.sun_path)) {
        throw Error("listen on " + quote(path), "a socket's path has at most 107 bytes", ENAMETOOLONG,
                    "Give --socket a shorter one.");
    }
    path.copy(address.sun_path, path.size());
    return address;
}

std::string path_of(const Descriptor& socket) {
    sockaddr_un address{};
    socklen_t bytes = sizeof(address);
    getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &bytes);
    return {address.sun_path, strnlen(address.sun_path, sizeof(address.sun_path))};
}

Descriptor new_socket() {
    return Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

}  // namespace

SocketFile::SocketFile(std::string path, Descriptor passed)
    : path_(passed ? path_of(passed) : std::move(path)), passed_(std::move(passed)) {
    if (!passed_) {
        clear_path();
    }
}

SocketFile::~SocketFile() {
    if (bound_) {
        unlink(path_.c_str());
    }
}

void SocketFile::clear_path() const {
    const sockaddr_un address = address_of(path_);
    struct stat status {};
    if (lstat(path_.c_str(), &status) != 0) {
        return;
    }
    if (!S_ISSOCK(status.st_mode)) {
        throw Error("listen on " + quote(path_), "something other than a socket is there", EEXIST,
                    "Give --socket another path.");
    }
    if (connect(new_socket().get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0 ||
        errno != ECONNREFUSED) {
        throw Error("listen on " + quote(path_), "the socket is already in use", EADDRINUSE,
                    "Stop the other cpcd, or give --socket another path.");
    }
    unlink(path_.c_str());
}

Descriptor SocketFile::listen() {
    if (passed_) {
        return std::move(passed_);
    }
    const sockaddr_un address = address_of(path_);
    // What a user sees follows from the peer's credentials, not from the file's mode. No other thread
    // creates files yet, so the mask can be borrowed.
    const mode_t mask = umask(022);
    std::error_code bind_will_tell;
    std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), bind_will_tell);
    Descriptor socket = new_socket();
    umask(0111);
    bound_ = bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
    umask(mask);
    if (!bound_ || ::listen(socket.get(), SOMAXCONN) != 0) {
        throw Error::from_errno("listen on " + quote(path_), "Give --socket a path that cpcd may create.");
    }
    return socket;
}

}  // namespace cpc
