#include "querying/tracked_command.hpp"

#include <thread>

#include "output/output.hpp"
#include "system/process_tree.hpp"

namespace cpc::client {
namespace {

using namespace std::chrono_literals;

struct Outcome {
    int status = 0;
    bool ran = false;
    /// Set where orphans live on: then only this process's rows can be expected to have exited.
    std::optional<pid_t> only_ended;
};

Outcome execute(const std::vector<std::string>& command, bool wait_for_orphans) {
    ProcessTree tree(command);
    const int status = tree.wait_for_command();
    if (const auto& error = tree.exec_error()) {
        tell_user(error->what());
        return {status};
    }
    if (wait_for_orphans) {
        tree.wait_for_orphans();
    }
    return {status, true, tree.alive() ? std::optional(tree.pid()) : std::nullopt};
}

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

int run_tracked(Session& session, const std::vector<std::string>& command, bool wait_for_orphans,
                const TreeReport& report) {
    session.track_descendants();
    const Outcome outcome = execute(command, wait_for_orphans);
    if (!outcome.ran) {
        return outcome.status;
    }
    try {
        const Table threads = settled_descendants(session, outcome.only_ended);
        std::vector<std::string> notes;
        if (const std::size_t running = running_threads(threads, std::nullopt); running != 0) {
            notes.push_back("Threads still running, whose counts are not final: " + std::to_string(running) +
                            ".");
        }
        report(threads, std::move(notes));
    } catch (const Error& error) {
        tell_user(error.what());
        return outcome.status != 0 ? outcome.status : 1;
    }
    return outcome.status;
}

}  // namespace cpc::client
