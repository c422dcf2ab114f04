// The forms in which stacks are printed, for `cpc profile` and `cpc syscalls`.
#pragma once

#include "cli/command.hpp"
#include "output/output.hpp"
#include "output/sheet.hpp"
#include "profiling/unwind/names.hpp"
#include "profiling/unwind/stack_table.hpp"

namespace cpc::client {

struct NamedStacks {
    struct Stack {
        /// Places in `texts`. The process's name is first, and the innermost frame last.
        std::vector<std::uint32_t> frames;
        Weight weight;
        /// `weight.samples`, as if all had had the same period.
        std::uint64_t even_samples = 0;
    };

    std::vector<std::string> texts;
    /// The same, safe for a terminal and without semicolons.
    std::vector<std::string> folded_texts;
    /// The heaviest first.
    std::vector<Stack> stacks;
    Weight total;
    /// What a sample is: "samples" or "calls".
    std::string unit;

    std::string folded(const Stack& stack) const;
};

/// Stacks that read the same are summed.
NamedStacks named_stacks(const StackTable& table, const ProcedureNames& names, std::string unit);

inline const std::vector<std::string> formats_with_stacks = {"table", "json", "csv", "folded", "html"};

/// Whether --stacks was given, or a format that needs them.
bool wants_stacks(const Arguments& arguments);
/// --limit, which shortens no picture.
std::optional<std::size_t> row_limit_of(const Arguments& arguments);

/// In the format that was asked for. `sheet` has the heading, notes and members.
void print_stacks(const NamedStacks& stacks, Sheet sheet, const Arguments& arguments, Output output);

}  // namespace cpc::client
