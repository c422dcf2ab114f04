#include "daemon.hpp"

#include <malloc.h>
#include <sys/resource.h>

#include <csignal>

#include "base/text.hpp"
#include "recorder/recorder.hpp"
#include "runtime/log.hpp"
#include "runtime/systemd.hpp"
#include "server/listener.hpp"
#include "server/service.hpp"
#include "server/socket_file.hpp"

namespace cpc {
namespace {

void raise_descriptor_limit() {
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

void serve(const Config& config, const SourceFactory& make_source) {
    std::signal(SIGPIPE, SIG_IGN);
    raise_descriptor_limit();
    // First, so that no descriptor of the daemon's own can be taken for a passed one.
    Descriptor passed = systemd::take_passed_socket();
    EventLoop loop;
    SocketFile socket(config.socket, std::move(passed));
    const auto source = make_source(config);
    Store store({.state_dir = config.state_dir,
                 .layout = source->layout(),
                 .boot_id = source->boot_id(),
                 .max_disk_bytes = config.max_disk_bytes});
    Recorder recorder(loop, *source, store, config.interval);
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

int run_daemon(int argc, const char* const* argv, const SourceFactory& make_source) {
    int failure = 2;
    try {
        if (const auto config = read_config(argc, argv)) {
            log::start(config->log_level);
            failure = 1;
            serve(*config, make_source);
        }
        return 0;
    } catch (const std::exception& error) {
        log::error(error.what());
        return failure;
    }
}

}  // namespace cpc
