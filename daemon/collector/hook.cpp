#include "collector/hook.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/error.hpp"
#include "runtime/log.hpp"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#include "bpf/hook.skel.h"
#pragma GCC diagnostic pop

namespace cpc {
namespace {

constexpr const char* kernel_btf = "/sys/kernel/btf/vmlinux";

int log_libbpf(libbpf_print_level level, const char* format, va_list arguments) {
    char* text = nullptr;
    if (level == LIBBPF_WARN && vasprintf(&text, format, arguments) >= 0) {
        const std::unique_ptr<char, void (*)(void*)> owner(text, free);
        log::debug(text);
    }
    return 0;
}

void check(int result, const char* operation) {
    if (result >= 0) {
        return;
    }
    const char* remedy = "cpcd needs Linux 5.10 or later; --log-level debug shows the kernel's reason.";
    if (result == -EPERM) {
        remedy = "Run cpcd as root, or with the capabilities CAP_BPF, CAP_PERFMON and CAP_SYS_ADMIN.";
    } else if (result == -ENOMEM || result == -E2BIG) {
        remedy = "Lower max-threads.";
    }
    throw Error(operation, "", -result, remedy);
}

/// The inode of this process's pid namespace, or 0 in the initial one.
std::uint32_t own_pid_namespace() {
    constexpr ino_t initial = 0xEFFFFFFC;
    struct stat status {};
    if (stat("/proc/self/ns/pid", &status) != 0) {
        throw Error::from_errno("find this process's pid namespace", "Mount /proc.");
    }
    return status.st_ino == initial ? 0 : static_cast<std::uint32_t>(status.st_ino);
}

Mapping map_array(const bpf_map* map, int protection) {
    return {bpf_map__fd(map), std::size_t{bpf_map__value_size(map)} * bpf_map__max_entries(map), protection,
            std::string("the BPF map ") + bpf_map__name(map)};
}

int run(const bpf_program* program, std::uint64_t argument, std::optional<Cpu> cpu) {
    bpf_test_run_opts options{.sz = sizeof(options), .ctx_in = &argument, .ctx_size_in = sizeof(argument)};
    if (cpu) {
        options.flags = BPF_F_TEST_RUN_ON_CPU;
        options.cpu = raw(*cpu);
    }
    return bpf_prog_test_run_opts(bpf_program__fd(program), &options);
}

}  // namespace

Hook::Hook(const HookShape& shape)
    : shape_(shape), skeleton_(nullptr, cpc_hook__destroy), doorbell_(nullptr, ring_buffer__free) {
    load();
    cpus_ = map_array(skeleton_->maps.cpus, PROT_READ | PROT_WRITE);
    records_ = map_array(skeleton_->maps.records, PROT_READ);
    changed_ = map_array(skeleton_->maps.changed, PROT_READ | PROT_WRITE);
    control_ = map_array(skeleton_->maps.control, PROT_READ | PROT_WRITE);
    doorbell_.reset(ring_buffer__new(
        doorbell_fd(), [](void*, void*, std::size_t) { return 0; }, nullptr, nullptr));
    check(doorbell_ ? 0 : -errno, "map the hook's doorbell");

    for (std::uint32_t number = 0; number < shape_.cpus; ++number) {
        cpu(Cpu{number}).epoch = first_epoch;
    }
    for (std::uint32_t slot = shape_.slots; slot-- > 0;) {
        release(slot);
    }
    attach();
}

void Hook::load() {
    if (access(kernel_btf, F_OK) != 0) {
        throw Error("load the hook", std::string("the kernel has no BTF at ") + kernel_btf, ENOENT,
                    "Boot a kernel built with CONFIG_DEBUG_INFO_BTF=y, as those of Debian 11 and later are.");
    }
    libbpf_set_print(log_libbpf);
    skeleton_.reset(cpc_hook__open());
    check(skeleton_ ? 0 : -errno, "open the hook");
    skeleton_->rodata->event_count = shape_.events;
    skeleton_->rodata->shared_events = shape_.shared_events;
    skeleton_->rodata->cpu_count = shape_.cpus;
    skeleton_->rodata->daemon_namespace = own_pid_namespace();

    const auto& maps = skeleton_->maps;
    bpf_map__set_value_size(maps.records, static_cast<__u32>(CPC_RECORD_BYTES(shape_.events)));
    bpf_map__set_max_entries(maps.records, shape_.slots);
    bpf_map__set_max_entries(maps.slots, shape_.slots);
    bpf_map__set_max_entries(maps.free_slots, shape_.slots);
    bpf_map__set_max_entries(maps.changed, (shape_.slots + 3) / 4);
    bpf_map__set_max_entries(maps.cgroups, std::max(shape_.slots / 8, 1024U));
    bpf_map__set_max_entries(maps.cpus, shape_.cpus);
    bpf_map__set_max_entries(maps.counters, std::max(shape_.events, 1U) * shape_.cpus);
    check(cpc_hook__load(skeleton_.get()), "load the hook into the kernel");
}

void Hook::attach() {
    // The switch first: a record that is opened before it is attached might never be closed.
    skeleton_->links.cpc_switch = bpf_program__attach(skeleton_->progs.cpc_switch);
    check(skeleton_->links.cpc_switch != nullptr ? 0 : -errno, "attach the hook");
    check(cpc_hook__attach(skeleton_.get()), "attach the hook");

    const Descriptor tasks(bpf_iter_create(bpf_link__fd(skeleton_->links.cpc_adopt)));
    check(tasks.get(), "list the threads");
    std::array<char, 8> nothing{};
    while (read(tasks.get(), nothing.data(), nothing.size()) != 0) {
        check(errno == EAGAIN || errno == EINTR ? 0 : -errno, "list the threads");
    }
}

bool Hook::flush(Cpu cpu, std::uint64_t epoch) {
    const int result = run(skeleton_->progs.cpc_flush, epoch, cpu);
    check(result == -ENXIO ? 0 : result, "flush a CPU's counts");
    return result == 0;
}

void Hook::set_counter(Cpu cpu, std::uint32_t event, int fd) {
    const std::uint32_t index = event * shape_.cpus + raw(cpu);
    const int map = bpf_map__fd(skeleton_->maps.counters);
    if (fd < 0) {
        bpf_map_delete_elem(map, &index);
    } else {
        check(bpf_map_update_elem(map, &index, &fd, BPF_ANY), "hand a counter to the hook");
    }
}

void Hook::release(std::uint32_t slot) {
    check(run(skeleton_->progs.cpc_release, slot, std::nullopt), "free a slot of the thread table");
}

std::span<const __u64> Hook::set(std::uint32_t slot, std::uint64_t epoch) const {
    const std::size_t words = CPC_SET_WORDS(shape_.events);
    return {reinterpret_cast<const __u64*>(&record(slot) + 1) + (epoch & 1) * words, words};
}

int Hook::cgroups_fd() const {
    return bpf_map__fd(skeleton_->maps.cgroups);
}

int Hook::doorbell_fd() const {
    return bpf_map__fd(skeleton_->maps.doorbell);
}

void Hook::ring_after(std::uint64_t records) {
    ring_buffer__consume(doorbell_.get());
    volatile cpc_control* control = control_.at<cpc_control>();
    control->ring_at = control->closed + records;
}

}  // namespace cpc
