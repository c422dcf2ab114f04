#include "querying/tracked_command.hpp"

#include <thread>

#include "output/output.hpp"

namespace cpc::client {
namespace {

using namespace std::chrono_literals;

std::size_t running_threads(const Table& answer, std::optional<pid_t> pid) {
    std::size_t running = 0;
    for (std::size_t row = 0; row < answer.rows(); ++row) {
        if (answer.integer(row, "exited") != 1 && (!pid || answer.integer(row, "pid") == pid)) {
            ++running;
        }
    }
    return running;
}

/// wait() can return before a thread has left its CPU for the last time, and so before its last slice is
/// booked.
Table settled_descendants(Session& session, std::optional<pid_t> pid) {
    const auto give_up = std::chrono::steady_clock::now() + 5s;
    for (auto pause = 1ms;; pause = std::min(pause * 2, 200ms)) {
        Table answer = session.descendants();
        if (running_threads(answer, pid) == 0 || std::chrono::steady_clock::now() >= give_up) {
            return answer;
        }
        std::this_thread::sleep_for(pause);
    }
}

}  // namespace

CommandEnd run_command_to_end(const std::vector<std::string>& command, bool wait_for_orphans,
                              const ProcessTree::Streams& streams) {
    const WallTime start = std::chrono::system_clock::now();
    ProcessTree tree(command, {}, streams);
    const int status = tree.wait_for_command();
    if (const auto& error = tree.exec_error()) {
        tell_user(error->what());
        return {status};
    }
    if (wait_for_orphans) {
        tree.wait_for_orphans();
    }
    return {.status = status,
            .ran = true,
            .signalled = tree.signalled(),
            .only_ended = tree.alive() ? std::optional(tree.pid()) : std::nullopt,
            .period = {start, std::chrono::system_clock::now()},
            .wall_time = tree.wall_time(),
            .usage = tree.usage()};
}

Table final_descendants(Session& session, const CommandEnd& end) {
    Table threads = settled_descendants(session, end.only_ended);
    if (const std::size_t running = running_threads(threads, std::nullopt); running != 0) {
        threads.notes.push_back(
            "Threads still running, whose counts are not final: " + std::to_string(running) + ".");
    }
    return threads;
}

int status_after(const CommandEnd& end, const std::function<void()>& report) {
    try {
        if (end.ran) {
            report();
        }
    } catch (const Error& error) {
        tell_user(error.what());
        return end.status != 0 ? end.status : 1;
    }
    return end.status;
}

}  // namespace cpc::client
