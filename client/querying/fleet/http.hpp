#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/units.hpp"

namespace cpc::client {

struct HttpServer {
    std::string url;  ///< without user or query
    std::string user;
    std::string password;
    /// Certificates to trust in place of the system's.
    std::optional<std::string> ca_file;
    /// How long the server may stay silent.
    Duration timeout = std::chrono::seconds(30);
};

/// Posts to one server. TLS is always verified, and redirects are not followed.
class HttpClient {
public:
    struct Response {
        long status = 0;
        std::string body;
    };

    explicit HttpClient(HttpServer server);
    ~HttpClient();

    const HttpServer& server() const { return server_; }
    /// `query` is the URL's query string, already escaped. Throws Error unless a whole response arrives.
    Response post(const std::string& query, std::string_view body);

private:
    struct Handle;

    HttpServer server_;
    std::unique_ptr<Handle> handle_;
};

}  // namespace cpc::client
