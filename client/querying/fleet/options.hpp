// The options by which commands reach a fleet's ClickHouse.
#pragma once

#include "cli/command.hpp"
#include "querying/fleet/http.hpp"

namespace cpc::client {

/// Beside the option that takes the URL.
Options server_options();
/// Reads no file yet. No Error repeats the URL, which may have a password in it by mistake.
HttpServer server_of(const Arguments& arguments, const std::string& url_option);
/// With the password from --password-file, or else from systemd's credential cpc-ship.password.
HttpServer with_password(HttpServer server, const Arguments& arguments);

/// --labels: each is KEY=VALUE.
std::vector<std::string> labels_of(const Arguments& arguments);

/// --fleet and all that goes with it.
Options fleet_options();
/// Empty without --fleet. Throws Error at an option that then makes no sense.
std::optional<HttpServer> fleet_of(const Arguments& arguments);

}  // namespace cpc::client
