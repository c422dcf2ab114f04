#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/error.hpp"
#include "ledger/cgroup_paths.hpp"
#include "ledger/interval.hpp"

namespace cpc {

/// Serializes the ledger's data, or with `reading` parses it. One list of a type's fields serves both ways.
/// The bytes are read only in the same boot and checkpoint format, so they need not be portable.
template <bool reading>
class Archive {
public:
    explicit Archive(CgroupPaths& paths) : paths_(&paths) {}
    Archive(std::string_view bytes, CgroupPaths& paths) : input_(bytes), paths_(&paths) {}

    template <class... Values>
    Archive& operator()(Values&&... values) {
        // Writing does not modify the values, so the cast is safe.
        (field(const_cast<std::remove_cvref_t<Values>&>(values)), ...);
        return *this;
    }

    std::string take() { return std::move(output_); }

private:
    template <class Value>
    requires std::is_trivially_copyable_v<Value>
    void field(Value& value) { bytes(&value, sizeof(value)); }

    void field(std::string& text) {
        text.resize(size(text.size()));
        bytes(text.data(), text.size());
    }

    /// Writes only the low bytes that are in use, since nearly every count is small.
    void field(Count& count) {
        std::uint8_t used = 0;
        for (Count rest = count; !reading && rest != 0; rest >>= 8) {
            ++used;
        }
        field(used);
        bytes(&count, std::min<std::size_t>(used, sizeof(count)));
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
        const std::size_t number = size(reading || !text ? 0 : paths_->number_of(text));
        if (reading && number != 0) {
            text = paths_->path_of(number);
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
    /// The ledger has at most 32 columns, so each of the marks takes 32 bits.
    void field(Counts& counts) {
        field(counts.values);
        for (std::uint64_t* bits : {&counts.marks.counted, &counts.marks.missed, &counts.marks.scaled}) {
            bytes(bits, sizeof(std::uint32_t));
        }
    }
    void field(OwnedCounts& part) { (*this)(part.owner, part.counts); }
    void field(CgroupCounts& part) { (*this)(part.cgroup, part.owner, part.counts); }
    void field(Quality& quality) {
        (*this)(quality.measured_ns, quality.estimated_ns, quality.paused_ns, quality.unavailable_ns,
                quality.reason);
    }
    void field(CoreUsage& core) { (*this)(core.total, core.idle, core.unattributed, core.quality); }
    void field(ThreadInfo& thread) {
        (*this)(thread.key, thread.process, thread.parent, thread.tid, thread.pid, thread.local,
                thread.leader, thread.name, thread.owner, thread.cgroup, thread.threaded_cgroup, thread.cpu,
                thread.started, thread.ended);
    }

    std::size_t size(std::size_t written) {
        Count number = reading ? 0 : written;
        field(number);
        return static_cast<std::size_t>(number);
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
    CgroupPaths* paths_;
};

}  // namespace cpc
