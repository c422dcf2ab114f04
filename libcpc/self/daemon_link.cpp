#include "self/daemon_link.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "query/reply.hpp"

namespace cpc {
namespace {

constexpr query::Channel::Milliseconds reply_timeout(10'000);

struct Current {
    std::mutex mutex;
    std::weak_ptr<DaemonLink> link;
};

/// Never destroyed, since threads may still be counting while the process exits.
Current& current() {
    static auto* const only = new Current;
    return *only;
}

Error failure_of(const cpcq_value& reply, const std::string& name) {
    const int code = name.ends_with(".NoSuchThread")    ? ESRCH
                     : name.ends_with(".Busy")          ? EBUSY
                     : name.ends_with(".LimitExceeded") ? EAGAIN
                                                        : ENODATA;
    return Error::relayed(query::refusal(reply, "read a thread's counts").what(), code);
}

Mapping map_for_reading(const Descriptor& file, std::size_t bytes) {
    Mapping mapping(file.get(), bytes, PROT_READ, "a page of the daemon's");
    if (madvise(mapping.at<void>(), bytes, MADV_DONTFORK) != 0) {
        throw Error::from_errno("keep a page of the daemon's from child processes");
    }
    return mapping;
}

}  // namespace

std::shared_ptr<DaemonLink> DaemonLink::shared() {
    [[maybe_unused]] static const int registered =
        pthread_atfork([] { current().mutex.lock(); }, [] { current().mutex.unlock(); }, close_in_child);
    const std::scoped_lock lock(current().mutex);
    std::shared_ptr<DaemonLink> link = current().link.lock();
    if (!link || *link->unforked_ == 0) {
        // A forked child leaks its parent's link, whose descriptor and addresses may have been reused.
        link = {new DaemonLink, [](DaemonLink* old) {
                    if (*old->unforked_ != 0) {
                        delete old;
                    }
                }};
        current().link = link;
    }
    return link;
}

/// Closes the child's copy of the socket, because the daemon frees the parent's pages only on a full close.
void DaemonLink::close_in_child() {
    if (const auto link = current().link.lock()) {
        const Descriptor inherited(link->fd_.exchange(-1));
    }
    current().mutex.unlock();
}

DaemonLink::DaemonLink()
    : unforked_(static_cast<std::uint32_t*>(
          mmap(nullptr, sizeof *unforked_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    if (unforked_ == MAP_FAILED) {
        throw Error::from_errno("map a page");
    }
    if (madvise(unforked_, sizeof *unforked_, MADV_WIPEONFORK) != 0) {
        const int code = errno;
        munmap(unforked_, sizeof *unforked_);
        throw Error("mark a page to be wiped by a fork", "", code);
    }
    *unforked_ = 1;
}

DaemonLink::~DaemonLink() {
    munmap(unforked_, sizeof *unforked_);
}

DaemonLink::Reply DaemonLink::call(const char* method, pid_t tid) {
    const std::string message = std::string(R"({"method":"io.cpc.Counters.)") + method +
                                R"(","parameters":{"side_times":false,"tid":)" + std::to_string(tid) + "}}";
    const std::scoped_lock lock(mutex_);
    if (unanswered_) {
        disconnect();
    }
    std::vector<Descriptor> passed;
    cpcq_value reply;
    for (bool old_connection = channel_.has_value();; old_connection = false) {
        try {
            reply = exchange(message, passed);
            break;
        } catch (const Error& error) {
            disconnect();
            if (!old_connection || error.code() != ECONNRESET) {
                throw;
            }
        }
    }
    if (const char* error = cpcq_value_text(cpcq_value_get(&reply, "error"))) {
        throw failure_of(reply, error);
    }
    Reply result{query::extract(reply, "parameters"), user_};
    if (const cpcq_value* place = cpcq_value_get(&result.parameters, "place")) {
        result.page = page_of(*place, passed);
    }
    return result;
}

cpcq_value DaemonLink::exchange(const std::string& message, std::vector<Descriptor>& passed) {
    if (!channel_) {
        user_ = geteuid();
        fd_ = channel_.emplace(path_, reply_timeout).fd();
    }
    unanswered_ = true;
    channel_->send(message, {});
    char* text = nullptr;
    while (text == nullptr) {
        text = channel_->receive(std::chrono::steady_clock::time_point::max());
    }
    unanswered_ = false;
    passed = channel_->take_descriptors();
    cpcq_answer no_rows;
    return query::parse_reply(text, no_rows);
}

std::shared_ptr<const MappedPage> DaemonLink::page_of(const cpcq_value& place,
                                                      const std::vector<Descriptor>& passed) {
    constexpr std::size_t most_pages = 1 << 16;
    const cpcq_value* number = cpcq_value_get(&place, "page");
    if (number == nullptr || number->magnitude >= most_pages) {
        throw query::malformed("it names no page");
    }
    const auto index = static_cast<std::size_t>(number->magnitude);
    pages_.resize(std::max(pages_.size(), index + 1));
    // A process that is out of descriptors gets fewer.
    if (passed.size() == 2) {
        pages_[index] = std::make_shared<MappedPage>(MappedPage{
            map_for_reading(passed[0], sizeof(cpc_page)), map_for_reading(passed[1], sizeof(std::uint32_t))});
    }
    return pages_[index];
}

void DaemonLink::disconnect() {
    fd_ = -1;
    channel_.reset();
    pages_.clear();
    unanswered_ = false;
}

}  // namespace cpc
