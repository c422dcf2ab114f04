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
        /// Indexes into `texts`. The process's name is first, and the innermost frame last.
        std::vector<std::uint32_t> frames;
        SampleWeight weight;
        /// The samples that this stack would have if every sample had had the same period.
        std::uint64_t normalized_samples = 0;
    };

    std::vector<std::string> texts;
    /// `texts` for the folded format: printable, and with semicolons escaped.
    std::vector<std::string> folded_texts;
    /// The heaviest first.
    std::vector<Stack> stacks;
    SampleWeight total;
    /// What a sample is: "samples" or "calls".
    std::string unit;

    std::string folded(const Stack& stack) const;
};

/// Gives each frame its name, and merges the stacks whose names are then equal.
NamedStacks named_stacks(const StackTable& table, const ProcedureNames& names, std::string unit);

inline const std::vector<std::string> formats_with_stacks = {"table", "json", "csv", "folded", "html"};

/// Whether --stacks was given, or a format that needs them.
bool wants_stacks(const Arguments& arguments);
/// The value of --limit. Throws Error with the formats folded and html, which show every stack.
std::optional<std::size_t> row_limit_of(const Arguments& arguments);

/// Prints `stacks` in the format given by --format. `sheet` supplies the heading, notes and JSON members.
void print_stacks(const NamedStacks& stacks, Sheet sheet, const Arguments& arguments, Output output);

}  // namespace cpc::client
