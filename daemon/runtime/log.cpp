#include "runtime/log.hpp"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace cpc::log {
namespace {

spdlog::logger& logger() {
    static spdlog::logger instance = [] {
        spdlog::logger made("cpcd", std::make_shared<spdlog::sinks::stderr_sink_mt>());
        made.set_pattern("cpcd: %v");
        return made;
    }();
    return instance;
}

}  // namespace

void start(std::string_view level) {
    const auto threshold = spdlog::level::from_str(std::string(level));
    if (threshold == spdlog::level::off) {
        throw Error("use the log level " + quote(level), "there is no such level", 0,
                    "Use debug, info, warning or error.");
    }
    logger().set_level(threshold);
}

void debug(std::string_view text) {
    logger().log(spdlog::level::debug, text);
}

void info(std::string_view text) {
    logger().log(spdlog::level::info, text);
}

void warning(std::string_view text) {
    logger().log(spdlog::level::warn, text);
}

void error(std::string_view text) {
    logger().log(spdlog::level::err, text);
}

}  // namespace cpc::log
