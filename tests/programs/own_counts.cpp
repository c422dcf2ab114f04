// Uses DaemonCounters as its input says, and answers each line with a line of JSON.
//
//   open EVENTS [TID], close, read, touch PAGES, spin NS, uid UID, cpu INDEX
//   race SAMPLES        samples while other threads preempt and move this one
//   signals SAMPLES     samples while a signal handler does too
//   threads COUNT AT_ONCE   each has an object of its own, and spins for 200 us
//   fork                the child tries the inherited object and a new one, and stays as long as this
//   exec                starts this program afresh
//   sealed NS           a new thread samples for so long, and any system call kills the process
//   loop INSTRUCTIONS   what a loop gains
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <barrier>
#include <csignal>
#include <iostream>
#include <optional>
#include <sstream>
#include <thread>

#include "base/error.hpp"
#include "self/daemon_counters.hpp"
#include "wire/json_writer.hpp"

extern "C" {
#include "private_event.h"
#include "work.h"
}

namespace {

using cpc::DaemonCounters;
using cpc::JsonWriter;
using Totals = std::array<std::uint64_t, 4>;

std::vector<std::string> events;
std::optional<DaemonCounters> counters;

void write_totals(JsonWriter& out, const char* key, const Totals& after, const Totals& before = {}) {
    out.key(key).begin_object();
    for (std::size_t event = 0; event < events.size(); ++event) {
        out.key(events[event]).count(after.at(event) - before.at(event));
    }
    out.end_object();
}

void open_counters(std::istream& words, JsonWriter& out) {
    std::string list;
    pid_t tid = 0;
    words >> list >> tid;
    events.clear();
    std::istringstream names(list);
    for (std::string name; std::getline(names, name, ',');) {
        events.push_back(name);
    }
    const bool from_birth = counters.emplace(events, tid).from_birth();
    out.key("from_birth").boolean(from_birth);
}

void read_counters(JsonWriter& out) {
    Totals totals{};
    std::uint64_t time_ns = 0;
    const bool mapped = counters.value().read_mapped(totals.data(), time_ns);
    time_ns = mapped ? time_ns : counters.value().read(totals.data());
    out.key("mapped").boolean(mapped).key("time_ns").count(time_ns);
    write_totals(out, "totals", totals);
}

void disturb(const std::stop_token& stop, pid_t victim, int cpu_index) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(pin_to_usable_cpu(cpu_index), &cpus);
    while (!stop.stop_requested()) {
        usleep(700);
        sched_setaffinity(victim, sizeof cpus, &cpus);
        usleep(300);
        spin(50'000);
    }
}

void race(long samples, JsonWriter& out) {
    std::vector<int> peers;
    for (const std::string& event : events) {
        peers.push_back(open_private_event(event.c_str(), 0));
    }
    const auto read_peers = [&] {
        Totals totals{};
        std::transform(peers.begin(), peers.end(), totals.begin(), read_private_event);
        return totals;
    };
    const int cpus = usable_cpus();
    const std::jthread first(disturb, gettid(), 0);
    const std::jthread second(disturb, gettid(), cpus - 1);
    const int switches = open_private_event("context-switches", 0);
    const int migrations = open_private_event("migrations", 0);

    DaemonCounters& own = counters.value();
    const Totals peers_before = read_peers();
    Totals before{};
    std::uint64_t last_ns = own.read(before.data());
    Totals last = before;
    std::uint64_t backwards = 0, unmapped = 0, clock_error_ns = 0, stalled = 0;
    for (long sample = 0; sample < samples; ++sample) {
        const bool bracket = sample % 61 == 0;
        const std::uint64_t earliest_ns = bracket ? cpc::monotonic_ns() : 0;
        Totals now{};
        std::uint64_t time_ns = 0;
        if (!own.read_mapped(now.data(), time_ns)) {
            ++unmapped;
            time_ns = own.read(now.data());
        }
        if (bracket) {
            const std::uint64_t within_ns = std::clamp(time_ns, earliest_ns, cpc::monotonic_ns());
            clock_error_ns =
                std::max(clock_error_ns, std::max(time_ns, within_ns) - std::min(time_ns, within_ns));
        }
        backwards += now[0] < last[0] || now[1] < last[1] || time_ns < last_ns ? 1 : 0;
        // A total that had run ahead would be held still until the truth caught up.
        stalled += now[0] == last[0] && time_ns > last_ns + 2 ? 1 : 0;
        last = now;
        last_ns = time_ns;
    }
    write_totals(out, "perf", read_peers(), peers_before);
    write_totals(out, "gained", last, before);
    out.key("backwards").count(backwards).key("unmapped").count(unmapped).key("stalled").count(stalled);
    out.key("clock_error_ns").count(clock_error_ns).key("cpus").integer(cpus);
    out.key("switches")
        .count(read_private_event(switches))
        .key("migrations")
        .count(read_private_event(migrations));
}

void sample_under_signals(long samples, JsonWriter& out) {
    static std::atomic<std::uint64_t> handled, wrong, latest;
    std::signal(SIGALRM, [](int) {
        Totals totals{};
        std::uint64_t time_ns = 0;
        if (counters->read_mapped(totals.data(), time_ns)) {
            wrong += totals[0] < latest ? 1 : 0;
            ++handled;
        }
    });
    const itimerval often = {{0, 100}, {0, 100}};
    setitimer(ITIMER_REAL, &often, nullptr);
    for (Totals totals{}; samples-- > 0; latest.store(totals[0], std::memory_order_relaxed)) {
        counters.value().read(totals.data());
        if (totals[0] < latest) {
            ++wrong;
        }
    }
    const itimerval never{};
    setitimer(ITIMER_REAL, &never, nullptr);
    out.key("handled").count(handled).key("wrong").count(wrong);
}

void run_threads(long count, long at_once, JsonWriter& out) {
    constexpr std::uint64_t length_ns = 200'000;
    std::atomic<long> unmapped = 0;
    std::atomic<long> from_birth = 0;
    std::atomic<long> too_little = 0;
    std::atomic<long> too_much = 0;
    for (long done = 0; done < count; done += at_once) {
        std::barrier all_open(at_once);
        std::vector<std::jthread> threads;
        for (long thread = 0; thread < at_once; ++thread) {
            threads.emplace_back([&] {
                DaemonCounters own({"cpu-time"});
                all_open.arrive_and_wait();
                std::uint64_t before = 0, after = 0, start_ns = 0, end_ns = 0;
                bool mapped = own.read_mapped(&before, start_ns);
                spin(length_ns);
                mapped = own.read_mapped(&after, end_ns) && mapped;
                const std::uint64_t gain = after - before;
                unmapped += mapped ? 0 : 1;
                from_birth += own.from_birth() ? 1 : 0;
                too_little += mapped && gain < length_ns / 2 ? 1 : 0;
                too_much += mapped && gain > end_ns - start_ns + 1000 ? 1 : 0;
            });
        }
    }
    out.key("unmapped").integer(unmapped).key("from_birth").integer(from_birth);
    out.key("too_little").integer(too_little).key("too_much").integer(too_much);
}

void sample_sealed(std::uint64_t length_ns, JsonWriter& out) {
    Totals before{};
    Totals after{};
    const auto body = [&] {
        counters.emplace(events);
        // The first page may have been late.
        std::uint64_t time_ns = 0;
        for (; !counters->read_mapped(before.data(), time_ns); usleep(1000)) {
            counters->read(before.data());
        }
        std::array<sock_filter, 4> only_exit = {
            {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
             BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 0, 1),
             BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
             BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)}};
        const sock_fprog filter{only_exit.size(), only_exit.data()};
        require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0,
                "seccomp");
        do {
            counters->read_mapped(after.data(), time_ns);
        } while (after[0] < before[0] + length_ns);
        syscall(SYS_exit, 0);
    };
    std::thread(body).join();
    write_totals(out, "gained", after, before);
}

void measure_loop(long instructions, JsonWriter& out) {
    Totals before{};
    Totals after{};
    counters.value().read(before.data());
    run_instructions(instructions);
    counters.value().read(after.data());
    write_totals(out, "gained", after, before);
}

template <class Step>
void answer(Step step) {
    JsonWriter out;
    try {
        step(out.begin_object());
    } catch (const cpc::Error& error) {
        out.key("error").integer(error.code()).key("message").string(error.what());
    }
    std::cout << out.end_object().text() << '\n' << std::flush;
}

[[noreturn]] void be_child(int parent_end) {
    answer(read_counters);
    counters.emplace(events);
    answer(read_counters);
    counters.reset();
    answer([](JsonWriter& out) { out.key("pid").integer(getpid()); });
    char nothing = 0;
    _exit(static_cast<int>(read(parent_end, &nothing, 1)));
}

void obey(std::istream& words, JsonWriter& out) {
    std::string verb;
    words >> verb;
    if (verb == "open") {
        open_counters(words, out);
        return;
    }
    long first = 0, second = 0;
    words >> first >> second;
    if (verb == "close") {
        counters.reset();
    } else if (verb == "read") {
        read_counters(out);
    } else if (verb == "touch") {
        touch_pages(first);
    } else if (verb == "spin") {
        spin(first);
    } else if (verb == "race") {
        race(first, out);
    } else if (verb == "signals") {
        sample_under_signals(first, out);
    } else if (verb == "threads") {
        run_threads(first, second, out);
    } else if (verb == "uid") {
        const auto user = static_cast<uid_t>(first);
        require(setresuid(user, user, user) == 0, "setresuid");
    } else if (verb == "cpu") {
        pin_to_usable_cpu(static_cast<int>(first));
    } else if (verb == "sealed") {
        sample_sealed(first, out);
    } else {
        require(verb == "loop", verb.c_str());
        measure_loop(first, out);
    }
}

}  // namespace

int main(int /*argc*/, char** argv) {
    usable_cpus();
    answer([](JsonWriter& out) { out.key("pid").integer(getpid()); });
    for (std::string line; std::getline(std::cin, line);) {
        std::array<int, 2> ends{};
        if (line == "exec") {
            require(execv(argv[0], argv) == 0, "exec");
        } else if (line != "fork") {
            std::istringstream words(line);
            answer([&](JsonWriter& out) { obey(words, out); });
        } else if (pipe(ends.data()) == 0 && fork() == 0) {
            close(ends[1]);
            be_child(ends[0]);
        }
    }
}
