#include "collector/collector.hpp"
#include "daemon.hpp"

int main(int argc, char** argv) {
    return cpc::run_daemon(argc, argv, [](const cpc::Config& config) {
        return std::make_unique<cpc::Collector>(cpc::CollectorOptions{.events = config.events,
                                                                      .max_threads = config.max_threads,
                                                                      .excluded_cpus = config.excluded_cpus});
    });
}
