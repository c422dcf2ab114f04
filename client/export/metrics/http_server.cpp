// Each connection serves one request. Everything but `make_page` runs on the calling thread.
#include "export/metrics/http_server.hpp"

#include <fmt/core.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_static_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <csignal>
#include <cstdlib>
#include <deque>
#include <thread>
#include <utility>

#include "base/error.hpp"
#include "output/output.hpp"

namespace cpc::client {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t max_request_bytes = 8192;
constexpr std::size_t max_http_connections = 64;
constexpr std::chrono::seconds request_timeout{5};
constexpr std::chrono::seconds response_timeout{30};
constexpr std::chrono::seconds page_lifetime{1};
constexpr std::chrono::minutes refusal_log_interval{1};
constexpr std::chrono::milliseconds pause_after_failed_accept{100};

using HttpBody = std::shared_ptr<const std::string>;

struct HttpConnection : std::enable_shared_from_this<HttpConnection> {
    explicit HttpConnection(tcp::socket accepted)
        : socket(std::move(accepted)), timer(socket.get_executor()) {
        request.header_limit(max_request_bytes);
    }

    void close() {
        error_code ignored;
        socket.close(ignored);
    }

    void close_after(std::chrono::seconds time) {
        timer.expires_after(time);
        timer.async_wait([weak = weak_from_this()](const error_code& cancelled) {
            if (const auto self = weak.lock(); self && !cancelled) {
                self->close();
            }
        });
    }

    void answer(const std::string& status, HttpBody text) {
        body = std::move(text);
        head = fmt::format(
            "HTTP/1.1 {}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n"
            "X-Content-Type-Options: nosniff\r\nAllow: GET, HEAD\r\nConnection: close\r\n"
            "{}Content-Length: {}\r\n\r\n",
            status, status.starts_with("401") ? "WWW-Authenticate: Bearer realm=\"cpc\"\r\n" : "",
            body->size());
        const std::size_t size = request.get().method() == http::verb::head ? 0 : body->size();
        const std::array<asio::const_buffer, 2> parts = {asio::buffer(head), asio::buffer(*body, size)};
        asio::async_write(socket, parts, [self = shared_from_this()](error_code error, std::size_t) {
            self->body.reset();
            self->socket.shutdown(tcp::socket::shutdown_send, error);
            self->drain();
        });
    }

    void refuse(const std::string& status, const std::string& why) {
        answer(status, std::make_shared<const std::string>(why + '\n'));
    }

    /// Closing with unread input would reset the connection, and the client might lose the answer.
    void drain() {
        input.clear();
        socket.async_read_some(input.prepare(max_request_bytes),
                               [self = shared_from_this()](const error_code& error, std::size_t bytes) {
                                   if (!error && (self->drained += bytes) < 16 * max_request_bytes) {
                                       self->drain();
                                   }
                               });
    }

    tcp::socket socket;
    asio::steady_timer timer;
    boost::beast::flat_static_buffer<max_request_bytes> input;
    http::request_parser<http::empty_body> request;
    std::string head;
    HttpBody body;
    std::size_t drained = 0;
    bool request_read = false;
};

class MetricsServer {
public:
    MetricsServer(const ListenAddress& address, ScrapeAccess access, std::function<std::string()> make_page)
        : access_(std::move(access)), make_page_(std::move(make_page)) {
        try {
            acceptor_ = tcp::acceptor(context_, {asio::ip::make_address(address.ip), address.port});
        } catch (const boost::system::system_error& error) {
            throw Error("listen on " + address.text(), "", error.code().value(), "Choose another --listen.");
        }
    }

    void run() {
        // There is nothing to save, and the other thread may be waiting for a daemon that hangs.
        signals_.async_wait([](const error_code&, int) { std::quick_exit(0); });
        const tcp::endpoint bound = acceptor_.local_endpoint();
        tell_user("serving http://" + ListenAddress{bound.address().to_string(), bound.port()}.text() +
                  "/metrics");
        if (!bound.address().is_loopback() && !access_.token && !access_.everyone) {
            tell_user("other hosts will be refused, since there is no token; see --token-file");
        }
        accept();
        context_.run();
    }

private:
    void accept() {
        acceptor_.async_accept([this](const error_code& error, tcp::socket socket) {
            if (error) {
                retry_.expires_after(pause_after_failed_accept);
                retry_.async_wait([this](const error_code&) { accept(); });
                return;
            }
            make_room();
            const auto connection = std::make_shared<HttpConnection>(std::move(socket));
            connections_.push_back(connection);
            connection->close_after(request_timeout);
            http::async_read_header(
                connection->socket, connection->input, connection->request,
                [this, connection](const error_code& failure, std::size_t) { route(connection, failure); });
            accept();
        });
    }

    /// Closes an old connection at the limit. Refusing new ones would let idle clients lock Prometheus out.
    void make_room() {
        std::erase_if(connections_, [](const auto& each) { return each.expired(); });
        if (connections_.size() >= max_http_connections) {
            const auto silent = std::ranges::find_if(
                connections_, [](const auto& each) { return !each.lock()->request_read; });
            const auto dropped = silent != connections_.end() ? silent : connections_.begin();
            dropped->lock()->close();
            connections_.erase(dropped);
        }
    }

    void route(const std::shared_ptr<HttpConnection>& connection, const error_code& failure) {
        const auto& request = connection->request.get();
        const std::string_view target(request.target().data(), request.target().size());
        if (failure == http::error::header_limit || failure == http::error::buffer_overflow) {
            connection->refuse("431 Request Header Fields Too Large",
                               fmt::format("A request may have {} bytes.", max_request_bytes));
        } else if (const auto refusal = failure ? std::nullopt : refusal_of(*connection)) {
            connection->refuse("401 Unauthorized", *refusal);
        } else if (failure || !connection->request.is_done()) {
            connection->refuse("400 Bad Request", "Send an HTTP/1 request without a body.");
        } else if (request.method() != http::verb::get && request.method() != http::verb::head) {
            connection->refuse("405 Method Not Allowed", "Use GET or HEAD.");
        } else if (target.substr(0, target.find('?')) != "/metrics") {
            connection->refuse("404 Not Found", "The metrics are at /metrics.");
        } else {
            connection->request_read = true;
            connection->close_after(response_timeout);
            if (page_ && std::chrono::steady_clock::now() - made_ < page_lifetime) {
                connection->answer("200 OK", page_);
            } else {
                std::erase_if(waiting_, [](const auto& each) { return !each->socket.is_open(); });
                waiting_.push_back(connection);
                refresh();
            }
        }
    }

    /// Prometheus shows only the status of a refusal, so the reason is logged too.
    std::optional<std::string> refusal_of(HttpConnection& connection) {
        const auto header = connection.request.get()[http::field::authorization];
        auto refusal = access_.refusal(connection.socket.native_handle(), {header.data(), header.size()});
        const auto now = std::chrono::steady_clock::now();
        if (refusal && (!refusal_logged_ || now - *refusal_logged_ >= refusal_log_interval)) {
            refusal_logged_ = now;
            tell_user("refused a request. " + *refusal);
        }
        return refusal;
    }

    void refresh() {
        if (maker_.joinable()) {
            return;
        }
        maker_ = std::jthread([this] {
            asio::post(context_, [this, page = std::make_shared<const std::string>(make_page_())] {
                maker_.join();
                page_ = page;
                made_ = std::chrono::steady_clock::now();
                for (const auto& connection : std::exchange(waiting_, {})) {
                    connection->answer("200 OK", page_);
                }
            });
        });
    }

    ScrapeAccess access_;
    std::optional<std::chrono::steady_clock::time_point> refusal_logged_;
    std::function<std::string()> make_page_;
    asio::io_context context_;
    asio::signal_set signals_{context_, SIGTERM, SIGINT};
    tcp::acceptor acceptor_{context_};
    asio::steady_timer retry_{context_};
    /// The oldest first.
    std::deque<std::weak_ptr<HttpConnection>> connections_;
    std::vector<std::shared_ptr<HttpConnection>> waiting_;
    HttpBody page_;
    std::chrono::steady_clock::time_point made_;
    std::jthread maker_;
};

}  // namespace

void serve_metrics(const ListenAddress& address, ScrapeAccess access,
                   std::function<std::string()> make_page) {
    // Keep serving if the reader of standard error goes away.
    std::signal(SIGPIPE, SIG_IGN);
    MetricsServer(address, std::move(access), std::move(make_page)).run();
    throw Error("serve metrics", "the event loop has ended");
}

}  // namespace cpc::client
