#include <fmt/core.h>
#include <sched.h>

#include <algorithm>

#include "server/methods.hpp"

namespace cpc {
namespace {

/// A cut brings the ledger up to a thread's latest change of user or cgroup. The thread may change again
/// meanwhile, so a request waits for up to this many cuts.
constexpr int most_cuts = 4;

struct Request {
    Tid tid{};
    bool map = false;
    bool side_times = true;
    int cuts = 0;  ///< cuts waited for so far
};

/// The part of a thread's totals that is in its closed records.
struct Earlier {
    Counts visible;
    bool all_visible = true;
};

Refusal no_such_thread(Tid tid) {
    return Refusal::named(
        "NoSuchThread",
        fmt::format(
            "The daemon has no live thread {} that this user may see. Only root and members of group cpc see "
            "other users' threads and set-uid programs; `cpc status` tells if the thread table is full.",
            raw(tid)));
}

Refusal on_uncounted_cpu() {
    return Refusal::named(
        "NotCounted",
        "The thread may run on a CPU that the daemon does not count. Keep it off the CPUs in "
        "exclude-cpus.");
}

bool may_run_on(const CpuSet& cpus, Tid tid) {
    CpuMask allowed{};
    return !cpus.empty() && sched_getaffinity(raw(tid), sizeof allowed, allowed.data()) == 0 &&
           std::ranges::any_of(
               cpus, [&](Cpu cpu) { return CPU_ISSET_S(raw(cpu), sizeof allowed, allowed.data()); });
}

/// Finds the client's process and pid namespace. False if a cut is needed first. Throws Refusal.
bool identify(Client& client, LiveThreads& threads, bool after_cut) {
    if (client.identity) {
        return true;
    }
    const auto leader =
        client.peer.pid != Pid{} ? threads.find(std::nullopt, Tid{raw(client.peer.pid)}) : std::nullopt;
    if (leader) {
        client.identity = {leader->process, leader->local_namespace};
    } else if (after_cut) {
        const ThreadInfo& own = client.own_process();
        client.identity = {own.process, own.local.pid_namespace};
    }
    return client.identity.has_value();
}

/// The totals of the thread's closed records. Empty if a cut is needed first.
std::optional<Earlier> earlier_totals(const Ledger& ledger, const LiveReading& reading,
                                      const Selection& selection) {
    if (reading.sequence == 0) {
        return Earlier{};
    }
    const auto parts = ledger.before_reading(reading.slot, reading.thread, reading.sequence);
    if (!parts || reading.opened_epoch > ledger.epoch()) {
        return std::nullopt;
    }
    return Earlier{selection.visible(*parts), std::ranges::all_of(*parts, [&](const OwnedCounts& part) {
                       return selection.may_see(part.owner);
                   })};
}

void write_reading(JsonWriter& writer, const Quantities& events, LiveThreads& threads,
                   const LiveReading& reading, const Earlier& earlier) {
    const std::span<const Continuity> continuity = threads.continuity();
    const auto write_list = [&](std::string_view key, const auto& write_item) {
        writer.key(key).begin_array();
        for (const QuantityColumns& event : events) {
            write_item(event, continuity[event.raw]);
        }
        writer.end_array();
    };
    writer.key("reading").begin_object().key("counting_id").count(threads.counting_id());
    writer.key("thread_id").count(raw(reading.thread));
    writer.key("gaps").count(reading.gaps);
    writer.key("monotonic_ns").integer(read_clock(CLOCK_MONOTONIC).count());
    write_list("events",
               [&](const QuantityColumns& quantity, const Continuity&) { writer.string(quantity.name); });
    write_list("counts", [&](const QuantityColumns& quantity, const Continuity& event) {
        event.measured ? writer.count(earlier.visible[quantity.raw] + reading.counts.at(quantity.raw))
                       : writer.null();
    });
    // A growing `unmeasured_ns` is withheld, because it would reveal when other CPUs last switched.
    write_list("unmeasured_ns", [&](const QuantityColumns&, const Continuity& event) {
        event.measured ? writer.count(event.unmeasured_ns) : writer.null();
    });
    write_list("from_birth", [&](const QuantityColumns&, const Continuity& event) {
        writer.boolean(event.measured && earlier.all_visible && reading.gaps == 0 &&
                       reading.born >= event.steady_since);
    });
    writer.end_object();
}

void write_place(JsonWriter& writer, const Quantities& events, ProcessPages::Place place,
                 const LiveReading& reading, const Earlier& earlier) {
    writer.key("place").begin_object().key("page").count(place.page).key("entry").count(place.entry);
    writer.key("part").count(reading.part).key("base").begin_array();
    for (const QuantityColumns& event : events) {
        writer.count(earlier.visible[event.raw]);
    }
    writer.end_array().end_object();
}

ProcessPages::Place place_of(Client& client, LiveThreads& threads, const LiveReading& reading) {
    if (reading.process != client.identity->first) {
        throw Refusal::named("PermissionDenied", "A process may map only its own threads. Use ReadThread.");
    }
    if (!client.pages) {
        client.pages = threads.new_pages(client.peer.uid);
    }
    const auto place = client.pages->map_thread(reading.slot);
    if (!place) {
        throw Refusal::named(
            "Busy",
            "No page is ready, or another connection has mapped this thread. Ask again in a few "
            "milliseconds, or use ReadThread.");
    }
    return *place;
}

/// Replies to the request. False if a cut is needed first. Throws Refusal.
bool try_to_answer(Client& client, LiveThreads& threads, const Request& request) {
    const bool other_namespace = client.in_other_pid_namespace();
    if ((request.map || other_namespace) && !identify(client, threads, request.cuts != 0)) {
        return false;
    }
    const Selection selection{.viewer = client.peer.viewer()};
    const auto found =
        threads.find(other_namespace ? std::optional(client.identity->second) : std::nullopt, request.tid);
    // A running thread's record shows a new user only once its slice has ended.
    if (!found || !selection.may_see(found->owner)) {
        return request.cuts == 0 ? false : throw no_such_thread(request.tid);
    }
    const Ledger& ledger = client.service.recorder.ledger();
    const auto earlier = earlier_totals(ledger, *found, selection);
    if (!earlier) {
        return false;
    }
    if (may_run_on(client.service.config.excluded_cpus, found->tid)) {
        throw on_uncounted_cpu();
    }
    const auto place = request.map ? place_of(client, threads, *found) : ProcessPages::Place{};
    const LiveThreads::Running running = threads.catch_up(found->slot);
    if (running == LiveThreads::Running::uncounted) {
        throw on_uncounted_cpu();
    }
    if (running == LiveThreads::Running::booked) {
        client.quota->debit_interrupt();
    }
    // A record never changes its owner. If a set-uid program has just begun, this record is now closed.
    const auto reading = threads.read(found->slot);
    if (!reading) {
        return false;
    }
    if (reading->incomplete) {
        throw Refusal::named(
            "NotCounted",
            "Some of the thread's work was not counted: the thread table was full, or it ran on "
            "a CPU that the daemon does not count. See `cpc status`.");
    }

    JsonWriter writer;
    Quantities events = quantities_in(ledger.layout());
    std::erase_if(events, [&](const QuantityColumns& event) {
        return !request.side_times && is_side_time(event.name);
    });
    write_reading(writer.begin_object(), events, threads, *reading, *earlier);
    if (request.map) {
        write_place(writer, events, place, *reading, *earlier);
    }
    Reply reply(writer.end_object().take());
    if (request.map) {
        reply.descriptors = client.pages->hand_over(place.page);
    }
    client.reply(std::move(reply));
    return true;
}

void answer(Client& client, Request request) {
    LiveThreads* threads = client.service.recorder.live_threads();
    if (threads == nullptr) {
        throw Refusal::named("NotCounted", "This daemon's counts do not come from the running kernel.");
    }
    if (try_to_answer(client, *threads, request)) {
        return;
    }
    if (++request.cuts > most_cuts) {
        throw Refusal::named("Busy", "The thread keeps changing its user or cgroup. Ask again.");
    }
    client.service.recorder.after_cut(client.later([&client, request] { answer(client, request); }));
}

Request take_request(Call& call, bool map) {
    const auto tid = call.take_number("tid", INT32_MAX);
    if (tid.value_or(0) == 0) {
        throw Refusal::invalid("tid");
    }
    const bool side_times = call.take<bool>("side_times").value_or(true);
    call.expect_no_more();
    return {static_cast<Tid>(*tid), map, side_times};
}

}  // namespace

void read_thread(Client& client, Call& call) {
    answer(client, take_request(call, false));
}

void map_thread(Client& client, Call& call) {
    answer(client, take_request(call, true));
}

}  // namespace cpc
