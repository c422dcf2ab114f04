#pragma once

#include <memory>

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
};

std::shared_ptr<Session> open_session(Service& service, const Peer& peer, Channel& channel);

}  // namespace cpc
