#include "server/methods.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "cpc_version.h"

namespace cpc {
namespace {

constexpr std::array<std::string_view, 2> interface_names = {"io.cpc.Counters", "org.varlink.service"};
constexpr std::array<std::string_view, 2> interface_texts = {
#include "server/interfaces.inc"
};

/// Throws Refusal.
std::size_t find_interface(const std::string& name) {
    const auto* found = std::ranges::find(interface_names, name);
    if (found == interface_names.end()) {
        throw Refusal{"org.varlink.service.InterfaceNotFound", "interface", name};
    }
    return found - interface_names.begin();
}

void get_info(Client& client, Call& call) {
    call.expect_no_more();
    JsonWriter writer;
    writer.begin_object().key("vendor").string("cpc").key("product").string("cpcd").key("version").string(
        CPC_VERSION);
    writer.key("url").string("man:cpcd(8)").key("interfaces").begin_array();
    for (const std::string_view name : interface_names) {
        writer.string(name);
    }
    client.reply(Reply(writer.end_array().end_object().text()));
}

void get_interface_description(Client& client, Call& call) {
    const std::size_t interface = find_interface(call.take<std::string>("interface").value_or(""));
    call.expect_no_more();
    client.reply(Reply(JsonWriter()
                           .begin_object()
                           .key("description")
                           .string(interface_texts.at(interface))
                           .end_object()
                           .text()));
}

}  // namespace

void dispatch(Client& client, Call& call) {
    static const std::map<std::string_view, void (*)(Client&, Call&)> methods = {
        {"org.varlink.service.GetInfo", get_info},
        {"org.varlink.service.GetInterfaceDescription", get_interface_description},
        {"io.cpc.Counters.GetStatus", get_status},
        {"io.cpc.Counters.GetTotals", get_totals},
        {"io.cpc.Counters.ReadThread", read_thread},
        {"io.cpc.Counters.MapThread", map_thread},
        {"io.cpc.Counters.GetHistory", get_history},
        {"io.cpc.Counters.GetWaits", get_waits},
        {"io.cpc.Counters.GetCauses", get_causes},
        {"io.cpc.Counters.GetBatch", get_batch},
        {"io.cpc.Counters.Watch", watch},
        {"io.cpc.Counters.TrackDescendants", track_descendants},
        {"io.cpc.Counters.GetDescendants", get_descendants},
        {"io.cpc.Counters.SetLabels", set_labels},
        {"io.cpc.Counters.GetLabels", get_labels},
        {"io.cpc.Counters.Pause", pause_counting},
        {"io.cpc.Counters.Resume", resume_counting},
    };
    const auto method = methods.find(call.method);
    if (method == methods.end()) {
        find_interface(call.method.substr(0, call.method.rfind('.')));
        throw Refusal{"org.varlink.service.MethodNotFound", "method", call.method};
    }
    method->second(client, call);
}

}  // namespace cpc
