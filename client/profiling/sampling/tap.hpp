#pragma once

#include <linux/perf_event.h>

#include <cstring>
#include <queue>
#include <span>
#include <unordered_map>

#include "base/file.hpp"
#include "pmu/topology.hpp"
#include "profiling/sampling/target.hpp"

namespace cpc::client {

/// Takes the fields of a record in turn. Past its end they are zero or empty.
class RecordReader {
public:
    explicit RecordReader(std::span<const std::byte> bytes) : rest_(bytes) {}

    std::span<const std::byte> bytes(std::size_t size) {
        const auto taken = rest_.first(std::min(size, rest_.size()));
        rest_ = rest_.subspan(taken.size());
        return taken;
    }
    template <class Field>
    Field take() {
        Field field{};
        const auto taken = bytes(sizeof(field));
        std::memcpy(&field, taken.data(), taken.size());
        return field;
    }
    std::string text() const {
        const auto* first = reinterpret_cast<const char*>(rest_.data());
        return {first, strnlen(first, rest_.size())};
    }

private:
    std::span<const std::byte> rest_;
};

/// What every sample of a Tap begins with.
struct SampleHead {
    perf_event_header header;
    std::uint64_t address;
    pid_t pid;
    pid_t tid;
    std::uint64_t time_ns;
    std::uint64_t event_id;
};

/// One perf event on all of a scope. Its records come through a ring for each CPU, and are read in order of
/// time.
class Tap {
public:
    struct Options {
        std::size_t ring_bytes = 0;
        /// Else a ring asks to be read when it is a quarter full.
        bool urgent = false;
        /// For errors: `sample "cycles"`.
        std::string operation;
    };

    /// Throws Error, with the errno of perf_event_open.
    Tap(perf_event_attr attributes, const Scope& scope, const Options& options);

    std::vector<int> descriptors() const;
    void stop();

    /// Passes on each record up to that time, which must not lie ahead. A record's causes were all written
    /// before it, so none of them can still be missing.
    void read_until(std::uint64_t time_ns, const std::function<void(RecordReader)>& take);

    /// Records for which a ring had no room.
    std::uint64_t lost() const;
    /// Whether a cgroup's threads had to be taken one by one, so that those that join it later are missed.
    bool by_threads() const { return by_threads_; }

private:
    struct Ring {
        CpuInfo cpu;
        /// An idle event of this process's, so that the ring outlives any of the target's threads.
        Descriptor owner;
        Mapping memory;
        std::uint64_t tail = 0;
        std::uint64_t head = 0;
    };

    void map_rings(const Options& options);
    /// False, with errno set, on failure.
    bool open_on_each_cpu(pid_t pid, unsigned long flags);
    void open_on_threads(const Scope& scope, const std::string& operation);
    std::span<const std::byte> bytes_at(const Ring& ring, std::uint64_t position, std::size_t size);
    void queue_next(std::size_t index);
    bool is_double(const SampleHead& sample, std::size_t ring);

    perf_event_attr attributes_;
    std::size_t ring_bytes_ = 0;
    std::vector<Ring> rings_;
    std::vector<Descriptor> events_;
    bool by_threads_ = false;

    /// The time of the next record of each ring that has one, and its index.
    using Due = std::pair<std::uint64_t, std::size_t>;
    std::priority_queue<Due, std::vector<Due>, std::greater<>> due_;
    std::uint64_t looked_ns_ = 0;
    std::vector<std::byte> joined_;
    std::uint64_t lost_ = 0;

    /// A thread that was born while the events were being opened may have one of its own and an inherited
    /// one.
    bool doubles_possible_ = false;
    /// By ring and tid: the id of the one that counts, and the time of its latest sample.
    std::unordered_map<std::uint64_t, std::pair<std::uint64_t, std::uint64_t>> chosen_events_;
};

}  // namespace cpc::client
