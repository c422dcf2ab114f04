#include "server/listener.hpp"

#include <fmt/core.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>
#include <deque>
#include <set>

#include "base/error.hpp"
#include "runtime/log.hpp"
#include "server/admission.hpp"
#include "wire/descriptors.hpp"

namespace cpc {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using Protocol = asio::local::stream_protocol;
using Fault = boost::system::error_code;

constexpr std::size_t most_message_bytes = 16384;
/// A client other than root is dropped if it stops reading an answer this long for `longest_stall`.
constexpr std::size_t long_answer_rows = 10'000;
constexpr Duration longest_stall = 30s;

class Connection;
using Connections = std::set<std::shared_ptr<Connection>>;

class Connection : public Channel, public std::enable_shared_from_this<Connection> {
public:
    Connection(EventLoop& loop, Protocol::socket socket, Connections& open, Admission& admission)
        : loop_(loop), socket_(std::move(socket)), open_(open), admission_(admission) {}

    void start(const SessionFactory& open_session, const RightsGroups& groups) {
        try {
            const Peer peer = identify_peer(socket_.native_handle(), groups);
            quota_ = admission_.enter(peer.uid);
            uid_ = peer.uid;
            unread_.emplace(quota_);
            session_ = open_session(peer, *this);
            read();
        } catch (const Refusal& refusal) {
            turn_away(refusal);
        } catch (const Error& error) {
            turn_away(Refusal::named("Failed", error.what()));
        }
    }

    void send(Reply reply) override {
        replies_.push_back(std::move(reply));
        if (replies_.size() == 1) {
            unread_->set(replies_.front().rows());
            in_turn(&Connection::write);
        }
    }

    void skip_reply() override { read(); }
    bool backed_up() const override { return !replies_.empty(); }
    const std::shared_ptr<UserQuota>& quota() const override { return quota_; }

    void close() {
        Fault ignored;
        socket_.close(ignored);
        session_.reset();
        stall_timer_.reset();
    }

private:
    /// Sends the refusal and closes. A new socket's buffer has room for it, so this never blocks.
    void turn_away(const Refusal& refusal) {
        Fault ignored;
        socket_.send(asio::buffer(Reply(refusal).next()), MSG_DONTWAIT, ignored);
        drop();
    }

    void in_turn(void (Connection::*step)()) {
        quota_->run([weak = weak_from_this(), step] {
            if (const auto self = weak.lock(); self && self->socket_.is_open()) {
                (*self.*step)();
            }
        });
    }

    void drop() {
        if (socket_.is_open()) {
            close();
            if (quota_) {
                admission_.leave(uid_);
            }
            open_.erase(shared_from_this());
        }
    }

    void read() {
        asio::async_read_until(
            socket_, asio::dynamic_buffer(input_, most_message_bytes), '\0',
            [self = shared_from_this()](const Fault& fault, std::size_t) { self->received(fault); });
    }

    void received(const Fault& fault) {
        if (fault == asio::error::not_found) {
            session_.reset();
            send(Reply(Refusal::named("LimitExceeded",
                                      fmt::format("A call has at most {} bytes.", most_message_bytes))));
        } else if (fault || !session_) {
            drop();
        } else {
            in_turn(&Connection::handle);
        }
    }

    void handle() {
        const std::string message = input_.substr(0, input_.find('\0'));
        input_.erase(0, message.size() + 1);
        drop_on_hang_up();
        session_->handle(message);
    }

    /// Nothing is read during a call, so a client that leaves a slow stream would go unnoticed.
    void drop_on_hang_up() {
        if (!std::exchange(awaits_hang_up_, true)) {
            socket_.async_wait(Protocol::socket::wait_error, [self = shared_from_this()](const Fault&) {
                // A last call that was sent without waiting for a reply is given up.
                self->drop();
            });
        }
    }

    void write() {
        output_ = replies_.front().next();
        if (!replies_.front().descriptors.empty()) {
            pass_descriptors();
        } else if (!output_.empty()) {
            if (replies_.front().rows() >= long_answer_rows && !quota_->root()) {
                stall_timer_ = loop_.at(std::chrono::steady_clock::now() + longest_stall,
                                        [this] { shared_from_this()->drop(); });
            }
            write_output();
        } else {
            end_reply();
        }
    }

    void write_output() {
        asio::async_write(socket_, asio::buffer(output_),
                          [self = shared_from_this()](const Fault& fault, std::size_t) {
                              self->stall_timer_.reset();
                              fault ? self->drop() : self->in_turn(&Connection::write);
                          });
    }

    /// Sends without blocking, or a client that does not read could make the daemon hold descriptors.
    void pass_descriptors() {
        const ssize_t sent = send_with_descriptors(socket_.native_handle(), output_,
                                                   std::exchange(replies_.front().descriptors, {}));
        if (sent < 0) {
            drop();
            return;
        }
        output_.erase(0, sent);
        write_output();
    }

    void end_reply() {
        const bool call_ended = replies_.front().ends_call();
        replies_.pop_front();
        unread_->set(replies_.empty() ? 0 : replies_.front().rows());
        if (!replies_.empty()) {
            write();
        } else if (!session_) {
            drop();
        } else if (call_ended) {
            read();
        }
    }

    EventLoop& loop_;
    Protocol::socket socket_;
    Connections& open_;
    Admission& admission_;
    Uid uid_{};
    std::shared_ptr<UserQuota> quota_;  ///< null unless the client was admitted
    std::optional<HeldRows> unread_;
    std::shared_ptr<void> stall_timer_;
    std::shared_ptr<Session> session_;  ///< null once the connection is to end
    std::string input_;
    std::string output_;
    std::deque<Reply> replies_;
    bool awaits_hang_up_ = false;
};

}  // namespace

class Listener::Acceptor {
public:
    Acceptor(EventLoop& loop, Descriptor socket, SessionFactory open_session)
        : loop_(loop),
          acceptor_(loop.context(), Protocol(), socket.release()),
          open_session_(std::move(open_session)),
          admission_(loop) {
        accept();
    }

    ~Acceptor() {
        for (const auto& connection : open_) {
            connection->close();
        }
    }

private:
    void accept() {
        acceptor_.async_accept([this](const Fault& fault, Protocol::socket socket) {
            if (fault) {
                // Most likely out of descriptors, and trying again at once would spin.
                log::warning(Error("accept a client", "", fault.value()).what());
                retry_ = loop_.at(std::chrono::steady_clock::now() + 1s, [this] { accept(); });
                return;
            }
            const auto connection = std::make_shared<Connection>(loop_, std::move(socket), open_, admission_);
            open_.insert(connection);
            connection->start(open_session_, groups_);
            accept();
        });
    }

    EventLoop& loop_;
    Protocol::acceptor acceptor_;
    SessionFactory open_session_;
    Admission admission_;
    RightsGroups groups_ = find_rights_groups();
    Connections open_;
    std::shared_ptr<void> retry_;
};

Listener::Listener(EventLoop& loop, Descriptor socket, SessionFactory open_session)
    : acceptor_(std::make_unique<Acceptor>(loop, std::move(socket), std::move(open_session))) {}

Listener::~Listener() = default;

}  // namespace cpc
