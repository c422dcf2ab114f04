#include "collector/kernel_facts.hpp"

#include <bpf/btf.h>
#include <sys/utsname.h>

#include <map>
#include <memory>
#include <span>
#include <string_view>

#include "base/cgroup_versions.hpp"
#include "base/file.hpp"

namespace cpc {

bool cpu_controller_is_on_v1() {
    return cgroup_versions(read_text("/proc/self/cgroup").value_or("")).cpu_on_v1;
}

bool kernel_is_realtime() {
    utsname kernel{};
    uname(&kernel);
    return std::string_view(kernel.version).find("PREEMPT_RT") != std::string_view::npos;
}

std::int64_t find_steal_offset() {
    const std::unique_ptr<btf, void (*)(btf*)> types(btf__load_vmlinux_btf(), btf__free);
    const int section = types ? btf__find_by_name_kind(types.get(), ".data..percpu", BTF_KIND_DATASEC) : -1;
    if (section < 0) {
        return 0;
    }
    std::map<std::string_view, std::int64_t> offsets;
    const btf_type* variables = btf__type_by_id(types.get(), section);
    for (const btf_var_secinfo& variable : std::span(btf_var_secinfos(variables), btf_vlen(variables))) {
        offsets[btf__name_by_offset(types.get(), btf__type_by_id(types.get(), variable.type)->name_off)] =
            variable.offset;
    }
    return offsets.contains("steal_time") && offsets.contains("runqueues")
               ? offsets["steal_time"] - offsets["runqueues"]
               : 0;
}

}  // namespace cpc
