#pragma once

#include <memory>

#include "base/clock.hpp"
#include "config/config.hpp"
#include "recorder/recorder.hpp"
#include "server/channel.hpp"
#include "server/coarse_cores.hpp"

namespace cpc {

/// What every session answers from.
struct Service {
    EventLoop& loop;
    Recorder& recorder;
    Store& store;
    const Config& config;
    CoarseCores coarse_cores{recorder, config.interval};
    /// When serving began, and the CPU time that loading the hook had taken by then.
    SteadyTime ready = std::chrono::steady_clock::now();
    Duration cpu_when_ready = read_clock(CLOCK_PROCESS_CPUTIME_ID);
};

/// What a second of one CPU is charged at, on average, while all are busy: less than 1 with SMT.
double chargeable_part(const Service& service);

std::shared_ptr<Session> open_session(Service& service, const Peer& peer, Channel& channel);

}  // namespace cpc
