#include "model/cgroup_form.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "model/cgroup_path.hpp"

namespace cpc {
namespace {

using Name = std::string_view;

constexpr std::size_t container_id_digits = 64;

/// Empty unless `name` has both ends, and something between them.
Name between(Name name, Name prefix, Name suffix = "") {
    return name.size() > prefix.size() + suffix.size() && name.starts_with(prefix) && name.ends_with(suffix)
               ? name.substr(prefix.size(), name.size() - prefix.size() - suffix.size())
               : Name();
}

Name without_suffix(Name name, Name suffix) {
    return name.ends_with(suffix) ? name.substr(0, name.size() - suffix.size()) : name;
}

bool is_decimal(Name name) {
    return !name.empty() && name.find_first_not_of("0123456789") == Name::npos;
}

bool is_unit(Name name) {
    constexpr std::array<Name, 5> types = {".service", ".scope", ".socket", ".mount", ".swap"};
    return std::ranges::any_of(types, [&](Name type) { return !between(name, "", type).empty(); });
}

/// The uid in [PREFIX-]kubepods[-QOS]-podUID.slice.
Name pod_in_slice(Name name) {
    const std::size_t at = name.rfind("-pod");
    if (at == Name::npos || (!name.starts_with("kubepods-") && name.find("-kubepods-") == Name::npos)) {
        return {};
    }
    const Name uid = between(name.substr(at), "-pod", ".slice");
    return is_pod_uid(uid) ? uid : Name();
}

/// NAME in "ID-NAME", where libvirt changes ID with each start. Releases before 1.3 have no ID.
Name without_domain_id(Name name, Name dash) {
    const std::size_t at = name.find(dash);
    return at != Name::npos && is_decimal(name.substr(0, at)) ? name.substr(at + dash.size()) : name;
}

bool is_slurm_uid(Name name) {
    return name.size() == 14 && name[0] == 's' &&
           name.find_first_not_of("0123456789ABCDEFGHJKMNPQRSTVWXYZabcdefghjkmnpqrstvwxyz") == Name::npos;
}

class FormReader {
public:
    FormReader(Name path, std::size_t root) : path_(path), end_(root) {}

    CgroupForm read() {
        while (!form_.is_claimed() && descend()) {
            read_outermost();
        }
        if (form_.pod && descend()) {
            read_unit();
            read_container();
        } else if (form_.unit && !form_.container && !form_.vm) {
            read_below_unit();
        }
        return form_;
    }

private:
    bool descend() {
        if (end_ + 1 >= path_.size()) {
            return false;
        }
        const std::size_t start = end_ + 1;
        end_ = std::min(path_.find('/', start), path_.size());
        grandparent_ = std::exchange(parent_, std::exchange(name_, path_.substr(start, end_ - start)));
        return true;
    }

    CgroupForm::Part here(Name name) const { return {name, end_}; }

    void read_outermost() {
        if (const Name uid = between(name_, "user-", ".slice"); is_decimal(uid) && !form_.login) {
            form_.login = here(uid);
        }
        read_pod();
        if (name_.ends_with(".slice") || form_.pod) {
            return;
        }
        read_unit();
        read_container();
        read_machine();
        // Slurm on cgroup v1.
        if (grandparent_.starts_with("slurm") && parent_.starts_with("uid_")) {
            read_job();
        }
    }

    void read_unit() {
        // systemd puts an underscore before a name that could be taken for a controller's file.
        form_.unit = here(is_unit(name_) ? name_.substr(name_.starts_with('_') ? 1 : 0) : Name());
    }

    void read_pod() {
        const bool in_kubepods =
            parent_ == "kubepods" ||
            (grandparent_ == "kubepods" && (parent_ == "burstable" || parent_ == "besteffort"));
        const Name uid = between(name_, "pod");
        form_.pod = here(in_kubepods && is_pod_uid(uid) ? uid : pod_in_slice(name_));
    }

    void read_container() {
        static constexpr std::array<std::pair<Name, Name>, 9> runtimes = {{{"cri-containerd-", "containerd"},
                                                                           {"nerdctl-", "containerd"},
                                                                           {"crio-", "cri-o"},
                                                                           {"crio-conmon-", "cri-o"},
                                                                           {"docker-", "docker"},
                                                                           {"libpod-", "podman"},
                                                                           {"libpod-conmon-", "podman"},
                                                                           {"libpod-payload-", "podman"},
                                                                           {"", ""}}};
        const Name stem = without_suffix(name_, ".scope");
        if (stem.size() < container_id_digits) {
            return;
        }
        const Name id = stem.substr(stem.size() - container_id_digits);
        for (const auto& [prefix, runtime] : runtimes) {
            if (stem.size() == prefix.size() + id.size() && stem.starts_with(prefix) && is_lower_hex(id)) {
                form_.container = here(id);
                form_.runtime = runtime.empty() && parent_ == "docker" ? parent_ : runtime;
            }
        }
    }

    /// The forms that have a name where others have an id.
    void read_machine() {
        const auto container = [&](Name runtime, Name name) {
            if (!name.empty() && name_ != folded_leaf.substr(1)) {
                form_.container = here(name);
                form_.runtime = runtime;
            }
        };
        const Name machine = between(name_, "machine-", ".scope");
        if (const Name guest = between(machine, "qemu\\x2d"); !guest.empty()) {
            form_.vm = here(without_domain_id(guest, "\\x2d"));
        } else if (const Name plain = between(name_, "qemu-", ".libvirt-qemu"); !plain.empty()) {
            form_.vm = here(without_domain_id(plain, "-"));
        } else if (const Name lxc = between(machine, "lxc\\x2d"); !lxc.empty()) {
            container("lxc", without_domain_id(lxc, "\\x2d"));
        } else if (parent_ == "nomad.slice" || grandparent_ == "nomad.slice") {
            container("nomad", between(name_, "", ".scope"));
        } else {
            container("machine", machine);
            container("lxc", parent_ == "lxc" ? name_ : between(name_, "lxc.payload."));
        }
    }

    void read_job() {
        const Name number = between(name_, "job_");
        form_.job = here(is_decimal(number) ? number : is_slurm_uid(name_) ? name_ : Name());
    }

    /// A container runtime with the cgroupfs driver, under a kubelet with the systemd driver, makes
    /// SLICE:cri-containerd:ID below its own unit.
    void read_mixed_drivers() {
        constexpr Name separator = ":cri-containerd:";
        const std::size_t at = name_.find(separator);
        if (at != Name::npos && !pod_in_slice(name_.substr(0, at)).empty()) {
            form_.pod = here(pod_in_slice(name_.substr(0, at)));
            form_.container = here(name_.substr(at + separator.size()));
            form_.runtime = "containerd";
        }
    }

    /// Only units that root runs for the purpose may hold pods or jobs. Any unit may hold containers.
    void read_below_unit() {
        static constexpr std::array<Name, 6> runtime_units = {
            "containerd.service",  "k3s.service",        "k3s-agent.service",
            "rke2-server.service", "rke2-agent.service", "snap.microk8s.daemon-containerd.service"};
        const Name unit = form_.unit.name;
        if (!descend()) {
            return;
        }
        if (unit == "slurmstepd.scope" || unit.ends_with("_slurmstepd.scope")) {
            read_job();
        } else if (std::ranges::find(runtime_units, unit) != runtime_units.end()) {
            read_mixed_drivers();
        } else if (!between(unit, "user@", ".service").empty()) {
            for (read_container(); !form_.container && descend();) {
                read_container();
            }
        } else if (name_.starts_with("libpod-payload-")) {
            read_container();
        }
    }

    Name path_;
    std::size_t end_;
    Name name_, parent_, grandparent_;
    CgroupForm form_;
};

}  // namespace

std::string CgroupForm::pod_uid() const {
    std::string uid(pod.name);
    std::ranges::replace(uid, '_', '-');
    return uid;
}

CgroupForm form_of(std::string_view path, std::size_t root) {
    return FormReader(path, root).read();
}

std::size_t root_within(std::string_view path, std::string_view node) {
    return node.size() > 1 && is_within(path, node) ? node.size() : 0;
}

std::string systemd_unescaped(std::string_view name) {
    std::string bytes;
    while (!name.empty()) {
        const auto byte = name.size() >= 4 && name.starts_with("\\x") && !name.starts_with("\\x00")
                              ? from_hex(name.substr(2, 2))
                              : std::nullopt;
        bytes += byte ? byte->front() : name.front();
        name.remove_prefix(byte ? 4 : 1);
    }
    return bytes;
}

bool is_lower_hex(std::string_view text) {
    return std::ranges::all_of(
        text, [](char digit) { return (digit >= '0' && digit <= '9') || (digit >= 'a' && digit <= 'f'); });
}

/// A UUID, or the 32 digits of a static pod's hash.
bool is_pod_uid(std::string_view text) {
    return (text.size() == 32 || text.size() == 36) &&
           text.find_first_not_of("0123456789abcdef-_") == std::string_view::npos;
}

}  // namespace cpc
