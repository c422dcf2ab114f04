#pragma once

#include <unordered_map>

#include "base/count.hpp"
#include "base/ids.hpp"
#include "profiling/unwind/unwinder.hpp"

namespace cpc::client {

struct SampleWeight {
    std::uint64_t samples = 0;
    /// The number of events that the samples stand for.
    Count count = 0;

    void operator+=(const SampleWeight& more) {
        samples += more.samples;
        count += more.count;
    }
};

/// Stores each distinct stack once, in a tree whose root is the outermost frame.
class StackTable {
public:
    using Id = std::uint32_t;
    struct Node {
        Id caller = 0;
        ProcedureId procedure{};
        SampleWeight weight;
    };
    static constexpr Id root = 0;

    Id callee(Id caller, ProcedureId procedure) {
        const auto [place, fresh] =
            index_.try_emplace(std::uint64_t{caller} << 32 | raw(procedure), static_cast<Id>(nodes_.size()));
        if (fresh) {
            nodes_.push_back({caller, procedure});
        }
        return place->second;
    }

    /// Adds a user-mode stack below a pseudo-frame with its process's name, and returns its id.
    Id user_stack(Procedures& procedures, const std::string& application,
                  const std::vector<StackFrame>& frames, StackEnd end) {
        Id stack = callee(root, procedures.pseudo_frame(application));
        if (end != StackEnd::complete) {
            stack = callee(stack, procedures.pseudo_frame("[truncated]"));
        }
        for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
            stack = callee(stack, frame->procedure);
        }
        return stack;
    }

    void add(Id stack, const SampleWeight& weight) { nodes_[stack].weight += weight; }
    /// Indexed by Id.
    const std::vector<Node>& nodes() const { return nodes_; }

private:
    std::vector<Node> nodes_{1};
    std::unordered_map<std::uint64_t, Id> index_;
};

}  // namespace cpc::client
