#include "runtime/log.hpp"

#include <fmt/core.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"

namespace cpc::log {
namespace {

/// JOURNAL_STREAM alone proves nothing: a shell that a service started inherits it, and may redirect stderr.
bool logs_to_journal() {
    const char* stream = secure_getenv("JOURNAL_STREAM");
    struct stat status {};
    return stream != nullptr && fstat(STDERR_FILENO, &status) == 0 &&
           stream == fmt::format("{}:{}", status.st_dev, status.st_ino);
}

spdlog::logger& logger() {
    static spdlog::logger instance = [] {
        spdlog::logger made("cpcd", std::make_shared<spdlog::sinks::stderr_sink_mt>());
        made.set_pattern("%v");
        return made;
    }();
    return instance;
}

void write(spdlog::level::level_enum level, const char* priority, std::string_view text) {
    // The journal names the program itself, and takes each line's priority from its start.
    static const bool journal = logs_to_journal();
    if (!journal) {
        logger().log(level, "cpcd: {}", text);
        return;
    }
    for (const std::string& line : split(text, '\n')) {
        logger().log(level, "{}{}", priority, line);
    }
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
    write(spdlog::level::debug, SD_DEBUG, text);
}

void info(std::string_view text) {
    write(spdlog::level::info, SD_INFO, text);
}

void warning(std::string_view text) {
    write(spdlog::level::warn, SD_WARNING, text);
}

void error(std::string_view text) {
    write(spdlog::level::err, SD_ERR, text);
}

}  // namespace cpc::log
