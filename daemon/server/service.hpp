#pragma once

#include <memory>

#include "config/config.hpp"
#include "recorder/recorder.hpp"
#include "server/channel.hpp"

namespace cpc {

/// What every session answers from.
struct Service {
    EventLoop& loop;
    Recorder& recorder;
    Store& store;
    const Config& config;
};

std::shared_ptr<Session> open_session(Service& service, const Peer& peer, Channel& channel);

}  // namespace cpc
