#include "server/client.hpp"

#include <cerrno>

#include "base/pid_namespace.hpp"
#include "server/methods.hpp"
#include "server/parameters.hpp"

namespace cpc {
namespace {

/// Adds notes on the users and CPUs that an answer leaves out, and on charges that are too high.
void add_daemon_notes(const Service& service, const Selection& selection, Answer& answer) {
    if (selection.viewer && selection.uid && selection.uid != selection.viewer) {
        answer.note("Only root and members of group cpc see other users' threads.");
    }
    if (!service.config.excluded_cpus.empty()) {
        answer.note("What runs on the excluded CPUs (" + format_cpu_list(service.config.excluded_cpus) +
                    ") is not counted.");
    }
    const SnapshotSource& source = service.recorder.source();
    if (find_column(source.layout(), charged_name("cpu-time")) == cpu_time_column &&
        std::ranges::any_of(source.topology(),
                            [](const CpuInfo& info) { return info.siblings.size() > 1; })) {
        answer.note(
            "SMT siblings were added after counting began, and shared time is charged in full. Restart "
            "cpcd.");
    }
}

}  // namespace

std::shared_ptr<Session> open_session(Service& service, const Peer& peer, Channel& channel) {
    return std::make_shared<Client>(service, peer, channel);
}

void Client::handle(std::string_view message) {
    more_ = oneway_ = false;
    guarded([&] {
        Call call = Call::parse(message);
        more_ = call.more;
        oneway_ = call.oneway;
        if (other_pid_namespace_) {
            dispatch(*this, call);
            return;
        }
        // /proc hides the peer. The ledger knows its namespace, though of a new process only after a cut.
        service.recorder.after_cut(later([this, call]() mutable {
            if (const ThreadInfo* process = find_own_process()) {
                other_pid_namespace_ = process->local.pid_namespace != own_pid_namespace();
            }
            dispatch(*this, call);
        }));
    });
}

void Client::guarded(const std::function<void()>& step) {
    try {
        step();
    } catch (const Refusal& refusal) {
        reply(Reply(refusal));
    } catch (const Error& error) {
        const int code = error.code();
        reply(Reply(Refusal::named(code == E2BIG    ? "LimitExceeded"
                                   : code == EINVAL ? "Refused"
                                                    : "Failed",
                                   error.what())));
    } catch (const std::exception& error) {
        // An error in one call must not stop the daemon.
        reply(Reply(Refusal::named("Failed", Error("answer", error.what()).what())));
    }
}

void Client::reply(Reply reply) {
    stream_state.reset();
    oneway_ ? channel_.skip_reply() : channel_.send(std::move(reply));
}

Reply Client::reply_of(const Selection& selection, Answer answer, bool continues) const {
    // A tracked tree that fills the user's row quota must still be readable.
    if (const std::size_t room = descendant_rows.room();
        answer.rows.size() > room && answer.rows.size() - room > HeldRows::always_room) {
        throw Refusal::named("LimitExceeded",
                             "The answer has " + std::to_string(answer.rows.size()) +
                                 " rows, and unread answers and streams leave room for " +
                                 std::to_string(room) +
                                 ". Add a filter, or close connections that are not being read.");
    }
    add_daemon_notes(service, selection, answer);
    return {selection, std::move(answer), more_, continues};
}

void Client::reply(const Selection& selection, Answer answer) {
    reply(reply_of(selection, std::move(answer), false));
}

void Client::stream(const Selection& selection, Answer answer) {
    channel_.send(reply_of(selection, std::move(answer), true));
}

EventLoop::Task Client::later(std::function<void()> step) {
    return [weak = weak_from_this(), step = std::move(step)] {
        if (const auto self = weak.lock()) {
            self->quota->run([weak, step] {
                if (const auto still = weak.lock()) {
                    still->guarded(step);
                }
            });
        }
    };
}

void Client::ask_store(std::function<void(UserQuota::Turn)> step) {
    quota->query([weak = weak_from_this(), step = std::move(step)](const UserQuota::Turn& turn) {
        if (const auto self = weak.lock()) {
            self->guarded([&] { step(turn); });
        }
    });
}

QueryLimits Client::query_limits() {
    using namespace std::chrono_literals;
    return {.time = quota->root() ? 300s : 30s,
            .abandoned = [weak = weak_from_this()] { return weak.expired(); }};
}

Store::Answered Client::with_stored(UserQuota::Turn turn, std::function<void(Answer)> step) {
    auto result = std::make_shared<std::variant<Answer, Error>>();
    const auto on_loop = later([result, step = std::move(step)] {
        if (const Error* error = std::get_if<Error>(result.get())) {
            throw Error(*error);
        }
        step(std::get<Answer>(std::move(*result)));
    });
    return [&loop = service.loop, result, on_loop,
            turn = std::move(turn)](std::variant<Answer, Error> answered) {
        *result = std::move(answered);
        loop.post(on_loop);
    };
}

const ThreadInfo* Client::find_own_process() const {
    for (const auto& [key, process] : service.recorder.ledger().processes()) {
        if (process.leader.pid == peer.pid) {
            return &process.leader;
        }
    }
    return nullptr;
}

const ThreadInfo& Client::own_process() const {
    if (peer.pid == Pid{}) {
        throw Refusal::named("Refused",
                             "This process is outside the daemon's pid namespace, so their ids cannot be "
                             "matched. Run it in that namespace, or ask by user, cgroup, command or core.");
    }
    if (const ThreadInfo* process = find_own_process()) {
        return *process;
    }
    throw Refusal::named(
        "Refused",
        "The daemon has no record of this process, because its thread table is full. Raise max-threads.");
}

const Descendants& Client::tracked_tree() const {
    if (!descendants_follower) {
        throw Refusal::named(
            "Refused",
            "No descendants are tracked. Call TrackDescendants on this connection before starting them.");
    }
    if (!descendants) {
        throw Refusal::named("LimitExceeded",
                             "This user's streams and trees took too much of the daemon's time, so this tree "
                             "was given up. Keep fewer at once.");
    }
    return *descendants;
}

Selection Client::select(Call& call, Origin origin) const {
    Selection selection = take_selection(call, peer, origin);
    selection.node_cgroup = service.config.node_cgroup;
    if (selection.by.of_cores()) {
        for (const CpuInfo& core : service.recorder.source().topology()) {
            selection.core_kinds.push_back(std::make_shared<const std::string>(core.kind));
        }
    }
    return selection;
}

Listing Client::listing(const Selection& selection) const {
    return {service.recorder.ledger(), selection,
            selection.by.lists_tasks() && in_other_pid_namespace()
                ? std::optional(own_process().local.pid_namespace)
                : std::nullopt};
}

void Client::expect_stored_ids_to_fit(const Selection& selection) const {
    if (in_other_pid_namespace() && selection.detail() >= Detail::process) {
        throw Refusal::named(
            "Refused",
            "Stored tids and pids are those of the daemon's pid namespace, and this process is in another. "
            "Ask from the daemon's namespace, or by user, cgroup, command or core.");
    }
}

}  // namespace cpc
