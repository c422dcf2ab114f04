#include "server/methods.hpp"
#include "store/batch.hpp"

namespace cpc {
namespace {

std::string batch_text(const Batch& batch, const Answer& sum, double capacity) {
    JsonWriter writer;
    writer.begin_object().key("runs").begin_array();
    for (const DaemonRun& run : batch.runs) {
        writer.begin_object().key("id").integer(run.id).key("first_rollup").integer(run.first_rollup);
        writer.key("last_rollup").integer(run.last_rollup).end_object();
    }
    writer.end_array().key("revision").integer(batch.revision);
    if (batch.relabelled) {
        writer.key("relabelled").integer(*batch.relabelled);
    }
    if (batch.last_rollup == 0) {
        return writer.end_object().take();
    }
    RowFormat format(batch_query(), sum);
    format.all_labels = true;
    const Quality& time = sum.quality.at(cpu_time_column);
    writer.key("batch").begin_object().key("first_rollup").integer(batch.first_rollup);
    write_span(writer.key("last_rollup").integer(batch.last_rollup).key("period"), sum.period);
    writer.key("elapsed_ns").integer(sum.elapsed.count());
    writer.key("cores_ns").count(time.measured_ns + time.estimated_ns + time.paused_ns + time.unavailable_ns);
    writer.key("capacity").real(capacity);
    write_events(writer, format.events, sum.quality);
    writer.key("rows").begin_array();
    for (const Row& row : sum.rows) {
        write_row(writer, row, format);
    }
    if (sum.unattributed) {
        write_row(writer, {.kind = Row::Kind::unattributed, .counts = *sum.unattributed}, format);
    }
    return writer.end_array().end_object().end_object().take();
}

}  // namespace

void get_batch(Client& client, Call& call) {
    if (!client.peer.privileged) {
        throw Refusal::named("PermissionDenied",
                             "A batch has everybody's work. Run this as root, or as a member of group cpc.");
    }
    const auto batch = std::make_shared<Batch>();
    batch->after = call.take_number("after").value_or(INT64_MAX);
    batch->through = call.take_number("through").value_or(0);
    batch->step = Duration(call.take_number("step_ns").value_or(1));
    batch->known_revision = call.take_number("revision").value_or(INT64_MAX);
    if (batch->step == Duration{}) {
        throw Refusal::invalid("step_ns");
    }
    call.expect_no_more();
    const auto send = [&client, batch](const Answer& sum) {
        client.reply(Reply(batch_text(*batch, sum, chargeable_part(client.service))));
    };
    client.ask_store([&client, batch, send](const UserQuota::Turn& turn) {
        client.service.store.batch(batch, client.with_stored(turn, send), client.query_limits());
    });
}

}  // namespace cpc
