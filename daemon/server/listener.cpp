#include "server/listener.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>
#include <deque>
#include <set>

#include "base/error.hpp"
#include "runtime/log.hpp"

namespace cpc {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using Protocol = asio::local::stream_protocol;
using Fault = boost::system::error_code;

constexpr std::size_t most_message_bytes = 16384;

class Connection;
using Connections = std::set<std::shared_ptr<Connection>>;

class Connection : public Channel, public std::enable_shared_from_this<Connection> {
public:
    Connection(Protocol::socket socket, Connections& open) : socket_(std::move(socket)), open_(open) {}

    void start(const SessionFactory& open_session, std::optional<gid_t> reader_group) {
        try {
            session_ = open_session(identify_peer(socket_.native_handle(), reader_group), *this);
            read();
        } catch (const Refusal& refusal) {
            send(Reply(refusal));
        } catch (const Error& error) {
            send(Reply(Refusal::named("Failed", error.what())));
        }
    }

    void send(Reply reply) override {
        replies_.push_back(std::move(reply));
        if (replies_.size() == 1) {
            write();
        }
    }

    void skip_reply() override { read(); }
    bool backed_up() const override { return !replies_.empty(); }

    void close() {
        Fault ignored;
        socket_.close(ignored);
        session_.reset();
    }

private:
    void drop() {
        if (socket_.is_open()) {
            close();
            open_.erase(shared_from_this());
        }
    }

    void read() {
        asio::async_read_until(socket_, asio::dynamic_buffer(input_, most_message_bytes), '\0',
                               [self = shared_from_this()](const Fault& fault, std::size_t bytes) {
                                   self->received(fault, bytes);
                               });
    }

    void received(const Fault& fault, std::size_t bytes) {
        if (fault == asio::error::not_found) {
            session_.reset();
            send(Reply(Refusal::named(
                "LimitExceeded", "A call has at most " + std::to_string(most_message_bytes) + " bytes.")));
        } else if (fault || !session_) {
            drop();
        } else {
            const std::string message = input_.substr(0, bytes - 1);
            input_.erase(0, bytes);
            watch_for_hang_up();
            session_->handle(message);
        }
    }

    /// Nothing is read during a call, so a client that leaves a slow stream would go unnoticed.
    void watch_for_hang_up() {
        if (!std::exchange(watching_, true)) {
            socket_.async_wait(Protocol::socket::wait_error, [self = shared_from_this()](const Fault&) {
                // A last call that was sent without waiting for a reply is given up.
                self->drop();
            });
        }
    }

    void write() {
        output_ = replies_.front().next();
        if (!output_.empty()) {
            asio::async_write(socket_, asio::buffer(output_),
                              [self = shared_from_this()](const Fault& fault, std::size_t) {
                                  fault || !self->socket_.is_open() ? self->drop() : self->write();
                              });
            return;
        }
        const bool call_ended = replies_.front().ends_call();
        replies_.pop_front();
        if (!replies_.empty()) {
            write();
        } else if (!session_) {
            drop();
        } else if (call_ended) {
            read();
        }
    }

    Protocol::socket socket_;
    Connections& open_;
    std::shared_ptr<Session> session_;  ///< null once the connection is to end
    std::string input_;
    std::string output_;
    std::deque<Reply> replies_;
    bool watching_ = false;
};

}  // namespace

class Listener::Acceptor {
public:
    Acceptor(EventLoop& loop, Descriptor socket, SessionFactory open_session)
        : loop_(loop),
          acceptor_(loop.context(), Protocol(), socket.release()),
          open_session_(std::move(open_session)) {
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
            (*open_.insert(std::make_shared<Connection>(std::move(socket), open_)).first)
                ->start(open_session_, reader_group_);
            accept();
        });
    }

    EventLoop& loop_;
    Protocol::acceptor acceptor_;
    SessionFactory open_session_;
    std::optional<gid_t> reader_group_ = find_reader_group();
    Connections open_;
    std::shared_ptr<void> retry_;
};

Listener::Listener(EventLoop& loop, Descriptor socket, SessionFactory open_session)
    : acceptor_(std::make_unique<Acceptor>(loop, std::move(socket), std::move(open_session))) {}

Listener::~Listener() = default;

}  // namespace cpc
