#include "cpc_version.h"
#include "server/methods.hpp"

namespace cpc {
namespace {

void write_books(JsonWriter& writer, const Layout& layout, const Books& books, const Marks& marks) {
    writer.key("books").begin_array();
    for (std::size_t column = 0; column < layout.size(); ++column) {
        writer.begin_object().key("event").string(layout[column]);
        for (const auto& [key, counts] : {std::pair{"cores", &books.cores},
                                          {"threads", &books.threads},
                                          {"idle", &books.idle},
                                          {"unattributed", &books.unattributed}}) {
            write_count(writer.key(key), {counts->values, marks}, column);
        }
        writer.end_object();
    }
    writer.end_array();
}

void write_time(JsonWriter& writer, std::string_view key, std::optional<WallTime> time) {
    time ? writer.key(key).integer(time->time_since_epoch().count()) : writer.key(key).null();
}

std::string status_of(const Service& service, const Peer& peer) {
    const Recorder& recorder = service.recorder;
    const Ledger& ledger = recorder.ledger();
    const Rollups& rollups = recorder.rollups();
    const StoreStatus store = service.store.status();

    JsonWriter writer;
    writer.begin_object().key("status").begin_object().key("version").string(CPC_VERSION);
    write_time(writer, "started_ns", ledger.overall().start);
    writer.key("interval_ns").integer(service.config.interval.count());
    writer.key("privileged").boolean(peer.privileged).key("cpus").count(ledger.overall().cores.size());
    write_events(writer, ledger.layout(), recorder.quality());
    write_books(writer, ledger.layout(), rollups.books,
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

void get_status(Client& client, Call& call) {
    call.expect_no_more();
    client.service.recorder.after_cut(
        client.later([&client] { client.reply(Reply(status_of(client.service, client.peer))); }));
}

}  // namespace cpc
