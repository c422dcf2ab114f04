#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "ledger/cgroup_paths.hpp"
#include "ledger/checkpoint_log.hpp"
#include "ledger/interval.hpp"
#include "ledger/snapshot.hpp"

namespace cpc {

/// Serializes the ledger's data, or with `reading` parses it. One list of a type's fields serves both ways.
/// The bytes are read only in the same boot and checkpoint format, so they need not be portable.
template <bool reading>
class Archive {
public:
    /// The shared texts so far. Each is spelled out once, and after that has its number.
    using Texts = std::conditional_t<reading, std::vector<SharedText>, TextNumbers>;

    Archive(CgroupPaths& paths, Texts& texts, std::string_view input = {})
        : input_(input), paths_(paths), texts_(texts) {}

    template <class... Values>
    Archive& operator()(Values&&... values) {
        // Writing does not modify the values, so the cast is safe.
        (field(const_cast<std::remove_cvref_t<Values>&>(values)), ...);
        return *this;
    }

    void element(CountList& counts, std::size_t index) {
        [[maybe_unused]] const Count count = number(counts[index]);
        if constexpr (reading) {
            counts.set(index, count);
        }
    }

    /// The bytes that are written and not taken, or that are left to read.
    std::size_t size() const { return reading ? input_.size() : output_.size(); }
    std::string take() { return std::exchange(output_, {}); }

private:
    template <class Value, class Found>
    static void set([[maybe_unused]] Value& value, [[maybe_unused]] const Found& found) {
        if constexpr (reading) {
            value = found;
        }
    }

    template <class Value>
    requires std::is_trivially_copyable_v<Value>
    void field(Value& value) {
        if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
            set(value, static_cast<Value>(number(static_cast<std::uint64_t>(value))));
        } else {
            bytes(&value, sizeof(value));
        }
    }

    void field(Count& count) { set(count, number(count)); }

    void field(std::string& text) {
        text.resize(size(text.size()));
        bytes(text.data(), text.size());
    }

    void field(Readings& readings) {
        for (std::uint64_t& value : readings) {
            field(value);
        }
    }

    void field(CountList& counts) {
        counts.resize(size(counts.size()));
        for (std::size_t index = 0; index < counts.size(); ++index) {
            element(counts, index);
        }
    }

    template <class Value>
    void field(std::vector<Value>& values) {
        values.resize(size(values.size()));
        for (Value& value : values) {
            field(value);
        }
    }

    template <class Value>
    void field(std::optional<Value>& value) {
        if (size(value ? 1 : 0) != 0) {
            field(value ? *value : *(value = Value{}));
        }
    }

    /// A path, or labels, which may be null.
    void field(SharedText& text) {
        std::string spelled;
        if constexpr (reading) {
            const std::size_t place = size(0);
            if (place > texts_.size()) {
                field(spelled);
                texts_.push_back(paths_.intern(std::make_shared<const std::string>(std::move(spelled))));
            }
            text = place != 0 ? texts_.at(place - 1) : nullptr;
        } else if (text) {
            const auto [entry, fresh] = texts_.try_emplace(paths_.intern(text), texts_.size() + 1);
            size(entry->second);
            if (fresh) {
                field(spelled = *text);
            }
        } else {
            size(0);
        }
    }

    void field(std::shared_ptr<const ParentInfo>& parent) {
        if (size(parent ? 1 : 0) != 0) {
            ParentInfo copy = parent ? *parent : ParentInfo();
            (*this)(copy.pid, copy.local, copy.name, copy.owner);
            parent = reading ? std::make_shared<const ParentInfo>(copy) : parent;
        }
    }

    void field(Owner& owner) { (*this)(owner.uid, owner.restricted); }
    void field(Counts& counts) {
        (*this)(counts.values, counts.marks.counted, counts.marks.missed, counts.marks.scaled);
    }
    void field(OwnedCounts& part) { (*this)(part.owner, part.counts); }
    void field(CgroupCounts& part) { (*this)(part.cgroup, part.owner, part.counts); }
    void field(Quality& quality) {
        // Every core has the same reasons.
        SharedText reason =
            quality.reason.empty() ? nullptr : std::make_shared<const std::string>(quality.reason);
        (*this)(quality.measured_ns, quality.estimated_ns, quality.paused_ns, quality.unavailable_ns, reason);
        set(quality.reason, view_of(reason));
    }
    void field(CoreUsage& core) { (*this)(core.total, core.idle, core.unattributed, core.quality); }
    void field(ThreadInfo& thread) {
        (*this)(thread.key, thread.process, thread.parent, thread.tid, thread.pid, thread.local,
                thread.leader, thread.name, thread.owner, thread.cgroup, thread.threaded_cgroup, thread.cpu,
                thread.started, thread.ended);
    }

    std::size_t size(std::size_t written) { return static_cast<std::size_t>(number(written)); }

    /// Seven bits to a byte, since nearly every number is small. Returns the one that was read or written.
    template <class Number>
    Number number(Number written) {
        constexpr unsigned more = 0x80;
        if constexpr (reading) {
            Number value = 0;
            unsigned char byte = more;
            for (std::size_t shift = 0; byte >= more && shift < 8 * sizeof(Number); shift += 7) {
                bytes(&byte, 1);
                value |= static_cast<Number>(byte & (more - 1)) << shift;
            }
            return value;
        } else {
            Number rest = written;
            for (; rest >= more; rest >>= 7) {
                output_.push_back(static_cast<char>(rest | more));
            }
            output_.push_back(static_cast<char>(rest));
            return written;
        }
    }

    void bytes(void* data, std::size_t count) {
        if constexpr (reading) {
            if (count > input_.size()) {
                throw Error("read the checkpoint", "an entry is cut short");
            }
            std::memcpy(data, input_.data(), count);
            input_.remove_prefix(count);
        } else {
            output_.append(static_cast<const char*>(data), count);
        }
    }

    std::string output_;
    std::string_view input_;
    CgroupPaths& paths_;
    Texts& texts_;
};

}  // namespace cpc
