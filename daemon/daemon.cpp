#include "daemon.hpp"

#include <malloc.h>

#include <csignal>

#include "base/text.hpp"
#include "recorder/recorder.hpp"
#include "runtime/log.hpp"
#include "server/listener.hpp"
#include "server/service.hpp"
#include "server/socket_file.hpp"
#include "unpinner.hpp"

namespace cpc {
namespace {

/// A source and its store, with what the store has booked of the source's counts.
struct Counting {
    std::unique_ptr<SnapshotSource> source;
    std::unique_ptr<Store> store;
    Checkpoint booked;
};

/// Resumes the counts that the kernel kept. If they cannot be resumed, books them where that is exact,
/// discards them, and returns false.
bool resume_or_discard(Counting& counting, const Config& config) {
    Checkpoint checkpoint = counting.store->take_checkpoint();
    KeptState* kept = counting.source->kept();
    if (kept == nullptr) {
        return true;
    }
    const auto bookmark = Ledger::bookmark_of(checkpoint);
    const bool matches = bookmark && bookmark->state_id == kept->id();
    counting.booked = matches ? std::move(checkpoint) : Checkpoint{};
    if (!kept->resume(matches ? bookmark->epoch : 0, counting.store->last_rollup_at_start())) {
        log::warning(
            "This database does not say how much of the counts in the kernel has been booked. Counting "
            "starts afresh, so that nothing is booked twice.");
    } else if (kept->outdated()) {
        log::info(
            "The configuration has changed. The counts in the kernel are booked, and counting starts "
            "afresh.");
        EventLoop never_run;
        // The store's thread posts to the loop, so the store must be destroyed first.
        const std::unique_ptr<Store> store = std::move(counting.store);
        Recorder(never_run, *counting.source, *store, config.interval, std::move(counting.booked)).finish();
    } else {
        return true;
    }
    kept->discard();
    return false;
}

Counting start_counting(const Config& config, const SourceFactory& make_source, BpfPins* pins) {
    for (;;) {
        Counting counting{.source = make_source(config, pins)};
        counting.store =
            std::make_unique<Store>(StoreOptions{.state_dir = config.state_dir,
                                                 .layout = counting.source->layout(),
                                                 .boot_id = counting.source->boot_id(),
                                                 .max_disk_bytes = config.max_disk_bytes,
                                                 .retention = config.retention,
                                                 .warn = [](const std::string& text) { log::warning(text); },
                                                 .meanings = counting.source->meanings(),
                                                 .node_cgroup = config.node_cgroup});
        if (resume_or_discard(counting, config)) {
            return counting;
        }
    }
}

void serve(const Config& config, const SourceFactory& make_source, const PinsFactory& make_pins) {
    std::signal(SIGPIPE, SIG_IGN);
    raise_descriptor_limit();
    // This comes first, so that none of the daemon's own descriptors is mistaken for a passed one.
    systemd::Passed passed = systemd::take_passed();
    if (config.unpin) {
        make_pins(config, passed)->drop_all();
        return;
    }
    if (config.unpin_at_stop) {
        unpin_at_stop(config.pin_dir.value_or(""), [&] { return make_pins(config, passed); });
        return;
    }
    EventLoop loop;
    SocketFile socket(config.socket, std::move(passed.socket));
    const std::unique_ptr<BpfPins> pins = make_pins ? make_pins(config, passed) : nullptr;
    Counting counting = start_counting(config, make_source, pins.get());
    Store& store = *counting.store;
    Recorder recorder(loop, *counting.source, store, config.interval, std::move(counting.booked));
    Service service{loop, recorder, store, config};
    const Listener listener(loop, socket.listen(), [&](const Peer& peer, Channel& channel) {
        return open_session(service, peer, channel);
    });
    // Loading the hook read the kernel's BTF, and those megabytes would stay with the allocator.
    malloc_trim(0);
    log::info("Listening on " + quote(socket.path()) + ".");
    {
        const systemd::Readiness readiness(loop);
        loop.run();
    }
    recorder.finish();
}

}  // namespace

int run_daemon(int argc, const char* const* argv, const SourceFactory& make_source,
               const PinsFactory& make_pins) {
    // With one arena, the store's threads reuse the memory that a long listing has freed.
    mallopt(M_ARENA_MAX, 1);
    // A list of all threads goes back to the kernel when it is freed, since its hole would seldom fit the
    // next. The lists of a burst of exits are shorter, and stay in the heap to be used again.
    mallopt(M_MMAP_THRESHOLD, 3 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
    int failure = 2;
    try {
        if (const auto config = read_config(argc, argv)) {
            log::start(config->log_level);
            failure = 1;
            serve(*config, make_source, make_pins);
        }
        return 0;
    } catch (const std::exception& error) {
        log::error(error.what());
        return failure;
    }
}

}  // namespace cpc
