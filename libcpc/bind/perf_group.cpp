#include "bind/perf_group.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "base/text.hpp"
#include "pmu/perf_event.hpp"

namespace cpc::bind {
namespace {

static_assert(EMT_CPCOVF == POLL_HUP);

/// The kernel refuses a period of 64 bits. This shorter one lasts for decades.
constexpr std::uint64_t longest_period = std::uint64_t{1} << 62;

std::uint64_t period_from(std::uint64_t preset) {
    return std::min(~preset, longest_period) + 1;
}

perf_event_attr attributes_for(const Request& request, [[maybe_unused]] const Target& target, bool leads) {
    perf_event_attr attributes = attributes_of(request.event);
    attributes.read_format |= PERF_FORMAT_GROUP;
    attributes.pinned = attributes.disabled = leads;
    if ((request.flags & CPC_COUNT_HV) != 0) {
        attributes.exclude_hv = 0;
    }
    if (request.notifies()) {
        attributes.sample_period = period_from(request.preset);
    } else if (request.clock == Clock::nanoseconds) {
        // A clock counts both modes anyway, and excluding the kernel needs no privilege at paranoid level 2.
        attributes.exclude_kernel = 1;
    }
#ifdef __aarch64__
    // Without enable_on_exec, Arm's driver leaves a disabled leader out when it checks that the group fits.
    // The flag would unfreeze another process's set; the caller's own set is closed by an exec.
    attributes.enable_on_exec = leads && (target.tid == 0 || !request.notifies());
    if (request.event.hardware && target.is_caller()) {
        // The PMU's `rdpmc` field, without which the thread may not read the counter itself.
        attributes.config1 |= 2;
    }
#endif
    return attributes;
}

[[noreturn]] void refuse(const Request& request, const Target& target, int code, bool opens_alone) {
    const std::string operation = "count " + quote(request.name) + " with a perf event";
    if (opens_alone && (code == EINVAL || code == ENOSPC)) {
        throw Refusal(CPC_CONFLICTING_REQS,
                      Error(operation, "the PMU has no counter for it beside the set's other requests",
                            EINVAL, "Count fewer events at once."));
    }
    if (code == EOPNOTSUPP && request.notifies()) {
        throw Refusal(CPC_PIC_NOT_CAPABLE, Error(operation, "the PMU has no overflow interrupt", ENOTSUP));
    }
    Error error(operation, "", code);
    if (code == EACCES) {
        const std::string level = read_text("/proc/sys/kernel/perf_event_paranoid").value_or("unknown");
        const bool user_would_do = level == "2" && target.is_caller() && request.clock == Clock::none &&
                                   !is_scheduler_event(request.event);
        error = Error(operation, "this process may not, with kernel.perf_event_paranoid at " + level, code,
                      user_would_do ? "CPC_COUNT_USER alone is allowed." : "See `cpc doctor`.");
    } else if (code == EPERM || code == ENOSYS) {
        error = Error(operation, "a seccomp filter or a security module forbids perf_event_open", EACCES,
                      "See `cpc doctor`.");
    } else if (code == ENOENT) {
        error = Error(operation, "this machine exposes no PMU that counts it", EINVAL);
    }
    throw Refusal(CPC_RESOURCE_UNAVAIL, error);
}

void send_overflows_to_caller(int event) {
    const f_owner_ex owner{F_OWNER_TID, gettid()};
    if (fcntl(event, F_SETOWN_EX, &owner) != 0 || fcntl(event, F_SETSIG, SIGEMT) != 0 ||
        fcntl(event, F_SETFL, O_ASYNC) != 0) {
        throw Error::from_errno("ask for a signal on overflow");
    }
}

}  // namespace

PerfGroup::PerfGroup(const Requests& requests, const Target& target, std::optional<std::uint32_t> pmu_type) {
    // An overflow stops only its own event, and only a leader's stopping stops the group.
    std::vector<std::size_t> order(requests.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_partition(order.begin(), order.end(), [&](std::size_t i) { return requests[i].notifies(); });

    const pid_t tid = target.cpu >= 0 ? -1 : target.tid;
    for (const std::size_t index : order) {
        const Request& request = requests[index];
        const auto open = [&](int leader) {
            return open_perf_event(on_pmu(attributes_for(request, target, leader < 0), pmu_type), tid,
                                   target.cpu, leader);
        };
        Member member{.request = index, .event = open(members_.empty() ? -1 : members_[0].event.get())};
        if (!member.event) {
            const int code = errno;
            refuse(request, target, code, !members_.empty() && open(-1));
        }
        if (request.notifies()) {
            member.ring = Mapping(member.event.get(), 2 * getpagesize(), PROT_READ, "a perf event's records");
            member.armed_at = member.written();
            member.needs_allowance = true;
            send_overflows_to_caller(member.event.get());
        }
        members_.push_back(std::move(member));
    }
}

std::uint64_t PerfGroup::Member::written() const {
    return ring.at<const volatile perf_event_mmap_page>()->data_head;
}

bool PerfGroup::read(GroupReading& reading) const {
    struct {
        std::uint64_t members;
        GroupReading values;
    } group;
    const std::size_t bytes = (3 + members_.size()) * sizeof(std::uint64_t);
    const Uncancelled uncancelled;
    if (::read(members_[0].event.get(), &group, bytes) != static_cast<ssize_t>(bytes)) {
        return false;
    }
    reading.enabled_ns = group.values.enabled_ns;
    reading.running_ns = group.values.running_ns;
    for (std::size_t i = 0; i < members_.size(); ++i) {
        reading.counts[members_[i].request] = group.values.counts[i];
    }
    return true;
}

void PerfGroup::start() {
    if (has_overflowed()) {
        return;
    }
    // The leader goes last, so that all begin together.
    for (std::size_t i = members_.size(); i-- > 0;) {
        if (std::exchange(members_[i].needs_allowance, false)) {
            ioctl(members_[i].event.get(), PERF_EVENT_IOC_REFRESH, 1);
        } else if (i == 0) {
            ioctl(members_[i].event.get(), PERF_EVENT_IOC_ENABLE, 0);
        }
    }
}

void PerfGroup::stop() const {
    ioctl(members_[0].event.get(), PERF_EVENT_IOC_DISABLE, 0);
}

void PerfGroup::rearm(const Counts& presets) {
    for (Member& member : members_) {
        if (member.notifies()) {
            member.needs_allowance |= member.written() != member.armed_at;
            member.armed_at = member.written();
            const std::uint64_t period = period_from(presets[member.request]);
            ioctl(member.event.get(), PERF_EVENT_IOC_PERIOD, &period);
        }
    }
}

bool PerfGroup::has_overflowed() const {
    return std::ranges::any_of(members_, [](const Member& member) {
        return member.notifies() && member.written() != member.armed_at;
    });
}

int PerfGroup::descriptor_of(std::size_t request) const {
    return std::ranges::find(members_, request, &Member::request)->event.get();
}

}  // namespace cpc::bind
