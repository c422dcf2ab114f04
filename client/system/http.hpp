#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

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

/// Talks to one server. TLS is always verified, and redirects are not followed.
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

    /// Passes the body of a response with status 200 to `receive` as it arrives, and returns any other.
    /// `path` is appended to the URL. It gives up within about a second once `stopped` is true. Throws Error,
    /// also what `receive` throws.
    Response get(const std::string& path, const std::vector<std::string>& headers,
                 const std::function<void(std::string_view)>& receive, const std::function<bool()>& stopped);

private:
    void check(int curl_code) const;

    struct Handle;

    HttpServer server_;
    std::unique_ptr<Handle> handle_;
};

}  // namespace cpc::client
