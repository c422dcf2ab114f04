#include "query/channel.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "base/text.hpp"
#include "query/reply.hpp"
#include "wire/descriptors.hpp"

namespace cpc::query {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t read_bytes = std::size_t{64} << 10;
constexpr std::size_t longest_message = std::size_t{256} << 20;

int milliseconds_until(Clock::time_point moment) {
    if (moment == Clock::time_point::max()) {
        return -1;
    }
    const auto left = std::chrono::ceil<Channel::Milliseconds>(moment - Clock::now()).count();
    return static_cast<int>(std::clamp<std::int64_t>(left, 0, INT_MAX));
}

Descriptor open_socket(Channel::Milliseconds timeout) {
    Descriptor opened(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    // Keep off descriptors 0 to 2: a program started with stdout closed would print into the socket.
    if (opened && opened.get() <= STDERR_FILENO) {
        opened = Descriptor(fcntl(opened.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    }
    // SO_SNDTIMEO also bounds connect(), which blocks while a hung daemon's backlog is full.
    const auto limit = std::max<std::int64_t>(timeout.count(), 0);
    const timeval send_timeout = {limit / 1000, limit % 1000 * 1000};
    if (!opened ||
        setsockopt(opened.get(), SOL_SOCKET, SO_SNDTIMEO, &send_timeout, sizeof send_timeout) != 0) {
        throw Error::from_errno("open a socket");
    }
    return opened;
}

Error connect_error(const std::string& operation, int code) {
    switch (code) {
        case ENOENT:
        case ENOTDIR:
        case ECONNREFUSED:
            return {operation, code == ECONNREFUSED ? "nothing listens there" : "there is no such socket",
                    code,
                    "Start the daemon (`sudo systemctl start cpcd`), or name its socket with --socket or "
                    "CPC_SOCKET."};
        case EACCES:
        case EPERM:
            return {
                operation, "", code,
                "This user needs write permission on the socket and search permission on its directories."};
        default:
            return {operation, "", code};
    }
}

}  // namespace

std::string default_socket() {
    const char* chosen = secure_getenv("CPC_SOCKET");
    return chosen != nullptr && *chosen != '\0' ? chosen : "/run/cpc/cpcd.sock";
}

Channel::Channel(std::string path, Milliseconds timeout) : path_(std::move(path)), timeout_(timeout) {
    const std::string operation = "connect to cpcd at " + quote(path_);
    sockaddr_un address = {.sun_family = AF_UNIX};
    if (path_.empty()) {
        throw Error(operation, "the path is empty", EINVAL);
    }
    if (path_.size() >= sizeof address.sun_path) {
        throw Error("connect to cpcd at " + quote(path_.substr(0, sizeof address.sun_path)) + "...",
                    "the path is too long for a socket", ENAMETOOLONG,
                    "Use one of at most 107 bytes; a relative path or a symbolic link will do.");
    }
    path_.copy(address.sun_path, path_.size());
    socket_ = open_socket(timeout);
    if (TEMP_FAILURE_RETRY(connect(fd(), reinterpret_cast<sockaddr*>(&address), sizeof address)) != 0) {
        throw errno == EAGAIN ? timeout_error() : connect_error(operation, errno);
    }
    deadline_ = Clock::time_point::max();
}

void Channel::send(std::string message, Milliseconds interval) {
    message += '\0';
    for (std::string_view left = message; !left.empty();) {
        const ssize_t sent = TEMP_FAILURE_RETRY(::send(fd(), left.data(), left.size(), MSG_NOSIGNAL));
        if (sent < 0 && (errno == EPIPE || errno == ECONNRESET)) {
            break;  // The daemon may have said why before it hung up; `receive` finds out.
        }
        if (sent < 0) {
            throw errno == EAGAIN ? timeout_error() : Error::from_errno("write to cpcd");
        }
        left.remove_prefix(sent);
    }
    interval_ = interval;
    restart_deadline();
}

char* Channel::receive(Clock::time_point until) {
    for (;;) {
        if (const std::size_t end = buffer_.find('\0', scanned_); end != std::string::npos) {
            char* message = buffer_.data() + start_;
            start_ = scanned_ = end + 1;
            return message;
        }
        buffer_.erase(0, std::exchange(start_, 0));
        scanned_ = buffer_.size();
        // Read before checking the deadline: if this process was stopped, the reply may be waiting.
        const Clock::time_point now = Clock::now();
        if (read_more()) {
            continue;
        }
        if (now >= deadline_) {
            throw timeout_error();
        }
        if (now >= until) {
            return nullptr;
        }
        pollfd readable = {fd(), POLLIN, 0};
        if (poll(&readable, 1, milliseconds_until(std::min(until, deadline_))) < 0) {
            if (errno == EINTR) {
                return nullptr;
            }
            throw Error::from_errno("wait for cpcd");
        }
    }
}

int Channel::poll_timeout() const {
    return buffer_.find('\0', scanned_) != std::string::npos ? 0 : milliseconds_until(deadline_);
}

bool Channel::read_more() {
    const std::size_t size = buffer_.size();
    if (size > longest_message) {
        throw malformed("it is longer than 256 MiB");
    }
    buffer_.resize(size + read_bytes);
    const ssize_t got = receive_with_descriptors(fd(), {buffer_.data() + size, read_bytes}, passed_);
    const int code = got == 0 ? ECONNRESET : errno;
    buffer_.resize(size + std::max<ssize_t>(got, 0));
    if (got > 0) {
        restart_deadline();
    } else if (code != EAGAIN) {
        throw Error("read from cpcd at " + quote(path_), code == ECONNRESET ? "it closed the connection" : "",
                    code, "If it has stopped or restarted, its log says why; try again once it runs.");
    }
    return got > 0;
}

void Channel::restart_deadline() {
    // An interval of over a century could overflow the deadline.
    const bool unlimited = timeout_.count() < 0 || interval_ > std::chrono::years(100);
    deadline_ = unlimited ? Clock::time_point::max() : Clock::now() + interval_ + timeout_;
}

Error Channel::timeout_error() const {
    return {"hear from cpcd at " + quote(path_),
            "its reply is more than " + std::to_string(timeout_.count()) + " ms late", ETIMEDOUT,
            "See whether it is stopped or overloaded, or allow a longer timeout."};
}

}  // namespace cpc::query
