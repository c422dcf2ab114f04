#include "cpc_version.h"
#include "server/methods.hpp"

namespace cpc {
namespace {

void write_books(JsonWriter& writer, const Quantities& events, const Books& books, const Marks& marks) {
    writer.key("books").begin_array();
    for (const QuantityColumns& event : events) {
        writer.begin_object().key("event").string(event.name);
        for (const auto& [key, counts] : {std::pair{"cores", &books.cores},
                                          {"threads", &books.threads},
                                          {"idle", &books.idle},
                                          {"unattributed", &books.unattributed}}) {
            write_count(writer.key(key), {counts->values, marks}, event.raw);
        }
        writer.end_object();
    }
    writer.end_array();
}

void write_time(JsonWriter& writer, std::string_view key, std::optional<WallTime> time) {
    time ? writer.key(key).integer(time->time_since_epoch().count()) : writer.key(key).null();
}

double weight_of(const CpuInfo& cpu, const Config& config) {
    const auto weight = config.core_weights.find(cpu.kind);
    return weight != config.core_weights.end() ? weight->second : 1;
}

void write_cores(JsonWriter& writer, const Service& service, const Quantities& events,
                 const Interval& recent) {
    const Ledger& ledger = service.recorder.ledger();
    writer.key("cores").begin_array();
    for (const CpuInfo& info : service.recorder.source().topology()) {
        // Firmware often declares far more CPUs than there will ever be.
        if (!info.online && !ledger.overall().cores.contains(info.cpu)) {
            continue;
        }
        const bool excluded = service.config.excluded_cpus.contains(info.cpu);
        writer.begin_object().key("cpu").count(raw(info.cpu)).key("kind").string(info.kind);
        writer.key("core").count(raw(*info.siblings.begin()));
        writer.key("weight").real(weight_of(info, service.config));
        writer.key("online").boolean(info.online).key("excluded").boolean(excluded);
        const auto core = recent.cores.find(info.cpu);
        const Quality uncounted{.reason = excluded      ? "the CPU is excluded"
                                          : info.online ? "the CPU has only just come online"
                                                        : "the CPU is offline"};
        write_events(writer, events,
                     info.online && core != recent.cores.end()
                         ? core->second.quality
                         : std::vector(ledger.layout().size(), uncounted));
        writer.end_object();
    }
    writer.end_array();
}

void write_overhead(JsonWriter& writer, const Service& service, const Peer& peer) {
    const HookHealth health = service.recorder.source().health();
    const auto cost = health.cost_per_switch();
    writer.key("overhead").begin_object().key("switch_ns");
    cost ? writer.integer(cost->count()) : writer.null();
    if (peer.privileged) {
        writer.key("timed_ns").count(health.timed_ns).key("timed_switches").count(health.timed_switches);
    }
    const Duration cpu_time = read_clock(CLOCK_PROCESS_CPUTIME_ID);
    writer.key("daemon_cpu_ns").integer(cpu_time.count());
    writer.key("daemon_cpu")
        .real(std::chrono::duration<double>(cpu_time - service.cpu_when_ready) /
              (std::chrono::steady_clock::now() - service.ready));
    writer.end_object();
}

void write_meanings(JsonWriter& writer, const Meanings& meanings) {
    writer.key("processor").string(meanings.processor).key("meanings").begin_array();
    for (const auto& [event, text] : meanings.by_event) {
        writer.begin_object().key("event").string(event).key("meaning").string(text).end_object();
    }
    writer.end_array();
}

std::string status_of(const Service& service, const Peer& peer) {
    const Recorder& recorder = service.recorder;
    const Ledger& ledger = recorder.ledger();
    const Rollups& rollups = peer.privileged ? recorder.rollups() : service.coarse_cores.rollups();
    const StoreStatus store = service.store.status();

    JsonWriter writer;
    writer.begin_object().key("status").begin_object().key("version").string(CPC_VERSION);
    write_time(writer, "started_ns", ledger.overall().start);
    writer.key("interval_ns").integer(service.config.interval.count());
    writer.key("privileged").boolean(peer.privileged).key("cpus").count(ledger.overall().cores.size());
    const Interval recent = recorder.recent();
    const Quantities events = quantities_in(ledger.layout());
    write_events(writer, events, recent.all_cores().quality);
    write_cores(writer, service, events, recent);
    writer.key("capacity").real(chargeable_part(service));
    write_time(writer, "paused_until_ns", recorder.paused_until());
    write_overhead(writer, service, peer);
    writer.key("unseen_switches").count(recorder.source().health().unseen_switches);
    write_meanings(writer, recorder.source().meanings());
    write_books(writer, events, rollups.books,
                rollups.count != 0 ? rollups.books.cores.marks : ledger.marks());
    writer.key("rollups").count(rollups.count);
    write_time(writer, "last_rollup_ns",
               rollups.count != 0 ? std::optional(rollups.cores.end) : std::nullopt);
    if (peer.privileged) {
        writer.key("live_threads")
            .count(ledger.threads().size())
            .key("exited_threads")
            .count(ledger.exited_threads());
    }
    writer.key("max_threads").count(service.config.max_threads);
    writer.key("store_bytes").count(store.bytes).key("max_disk_bytes").count(service.config.max_disk_bytes);
    write_time(writer, "oldest_rollup_ns", store.oldest);
    writer.key("warnings").begin_array();
    for (const std::string& warning : recorder.warnings()) {
        writer.string(warning);
    }
    return writer.end_array().end_object().end_object().take();
}

}  // namespace

double chargeable_part(const Service& service) {
    double sum = 0;
    double cpus = 0;
    for (const CpuInfo& cpu : service.recorder.source().topology()) {
        if (cpu.online && !service.config.excluded_cpus.contains(cpu.cpu)) {
            sum += weight_of(cpu, service.config) / static_cast<double>(cpu.siblings.size());
            ++cpus;
        }
    }
    return cpus > 0 ? sum / cpus : 1;
}

void get_status(Client& client, Call& call) {
    call.expect_no_more();
    client.service.recorder.after_cut(
        client.later([&client] { client.reply(Reply(status_of(client.service, client.peer))); }));
}

}  // namespace cpc
