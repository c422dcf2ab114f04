#include "collector/collector.hpp"
#include "daemon.hpp"

namespace cpc {
namespace {

std::unique_ptr<SnapshotSource> make_collector(const Config& config, BpfPins* pins) {
    return std::make_unique<Collector>(
        CollectorOptions{config.events, config.max_threads, config.excluded_cpus, config.core_weights}, pins);
}

std::unique_ptr<BpfPins> make_pins(const Config& config, systemd::Passed& passed) {
    std::unique_ptr<BpfPins> stored = passed.stored ? descriptor_store(std::move(*passed.stored)) : nullptr;
    if (stored && config.pin_dir) {
        stored->drop_all();
    }
    return config.pin_dir ? pin_folder(*config.pin_dir) : std::move(stored);
}

}  // namespace
}  // namespace cpc

int main(int argc, char** argv) {
    return cpc::run_daemon(argc, argv, cpc::make_collector, cpc::make_pins);
}
