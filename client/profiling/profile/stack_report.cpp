#include "profiling/profile/stack_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

#include "base/error.hpp"
#include "cli/common_options.hpp"
#include "output/printable.hpp"
#include "output/readable.hpp"
#include "profiling/profile/flame_graph.hpp"

namespace cpc::client {
namespace {

bool is_flame_format(const Arguments& arguments) {
    return arguments.text("--format") == "folded" || arguments.text("--format") == "html";
}

double share_of(const NamedStacks& stacks, const NamedStacks::Stack& stack) {
    return static_cast<double>(stack.weight.count) / static_cast<double>(stacks.total.count);
}

void print_folded(const NamedStacks& stacks, const Output& output) {
    constexpr std::size_t write_bytes = std::size_t{64} << 10;
    std::string text;
    for (const NamedStacks::Stack& stack : stacks.stacks) {
        if (stack.normalized_samples != 0) {
            text += fmt::format("{} {}\n", stacks.folded(stack), stack.normalized_samples);
        }
        if (text.size() >= write_bytes) {
            output.write(std::exchange(text, {}));
        }
    }
    output.write(text);
}

void print_stack_list(const NamedStacks& stacks, Sheet sheet, std::size_t limit, const Output& output) {
    const auto line = [](const std::string& text) { return printable(text).text + '\n'; };
    for (const std::string& text : sheet.heading) {
        output.write(line(text));
    }
    for (const NamedStacks::Stack& stack :
         std::span(stacks.stacks).first(std::min(limit, stacks.stacks.size()))) {
        std::string text =
            line(fmt::format("{} {} ({}%) in {}", stack.weight.samples, stacks.unit,
                             fixed(share_of(stacks, stack) * 100, 1), stacks.texts[stack.frames[0]]));
        std::for_each(stack.frames.rbegin(), stack.frames.rend() - 1,
                      [&](std::uint32_t frame) { text += line("    " + stacks.texts[frame]); });
        output.write(text + '\n');
    }
    if (limit < stacks.stacks.size()) {
        sheet.notes.insert(sheet.notes.begin(), fmt::format("These are {} of {} stacks; see --limit.", limit,
                                                            stacks.stacks.size()));
    }
    for (const std::string& text : sheet.notes) {
        output.write(line(text));
    }
}

}  // namespace

std::string NamedStacks::folded(const Stack& stack) const {
    std::string text;
    for (const std::uint32_t frame : stack.frames) {
        text.append(folded_texts[frame]) += ';';
    }
    text.pop_back();
    return text;
}

NamedStacks named_stacks(const StackTable& table, const ProcedureNames& names, std::string unit) {
    NamedStacks named = {.unit = std::move(unit)};
    std::map<std::string, std::uint32_t> indexes;
    for (const ProcedureName& name : names.by_id) {
        indexes[name.frame_text()];
    }
    for (auto& [text, index] : indexes) {
        index = static_cast<std::uint32_t>(named.texts.size());
        named.texts.push_back(text);
        named.folded_texts.push_back(replace_all(printable(text).text, ";", "\\x3b"));
    }
    std::vector<std::uint32_t> text_index(names.by_id.size());
    std::ranges::transform(names.by_id, text_index.begin(),
                           [&](const auto& name) { return indexes[name.frame_text()]; });

    std::map<std::vector<std::uint32_t>, SampleWeight> sums;
    const std::vector<StackTable::Node>& nodes = table.nodes();
    for (const StackTable::Node& leaf : nodes) {
        if (leaf.weight.samples == 0) {
            continue;
        }
        std::vector<std::uint32_t> frames;
        for (const auto* node = &leaf; node != &nodes[StackTable::root]; node = &nodes[node->caller]) {
            frames.push_back(text_index[raw(node->procedure)]);
        }
        std::ranges::reverse(frames);
        sums[std::move(frames)] += leaf.weight;
        named.total += leaf.weight;
    }
    // Rounding the running sum, not each stack, preserves the total and the share of adjacent stacks.
    Count so_far = 0;
    std::uint64_t given = 0;
    while (!sums.empty()) {
        auto entry = sums.extract(sums.begin());
        so_far += entry.mapped().count;
        const auto due =
            static_cast<std::uint64_t>(so_far * named.total.samples / std::max<Count>(named.total.count, 1));
        named.stacks.push_back({std::move(entry.key()), entry.mapped(), due - std::exchange(given, due)});
    }
    std::ranges::stable_sort(named.stacks, std::greater<>(),
                             [](const auto& stack) { return stack.weight.count; });
    return named;
}

bool wants_stacks(const Arguments& arguments) {
    return arguments.has("--stacks") || is_flame_format(arguments);
}

std::optional<std::size_t> row_limit_of(const Arguments& arguments) {
    if (arguments.has("--limit") && is_flame_format(arguments)) {
        throw Error("use --limit", "this format always has every stack");
    }
    return arguments.integer("--limit", 1, INT_MAX);
}

void print_stacks(const NamedStacks& stacks, Sheet sheet, const Arguments& arguments, Output output) {
    const std::string format = arguments.text("--format").value_or("table");
    const auto limit = row_limit_of(arguments);
    if (format == "table") {
        constexpr std::size_t default_limit = 20;
        print_stack_list(stacks, std::move(sheet), limit.value_or(default_limit), output);
    } else if (format == "html") {
        output.write(flame_graph(stacks, sheet.heading, sheet.notes));
    } else if (format == "folded") {
        print_folded(stacks, output);
        std::ranges::for_each(sheet.notes, tell_user);
    } else {
        const auto& all = stacks.stacks;
        sheet.rows = std::min(limit.value_or(SIZE_MAX), all.size());
        sheet.columns = {
            {stacks.unit, "", Style::number,
             [&](std::size_t row) { return Cell{Count{all[row].weight.samples}}; }},
            {"share", "", Style::percent, [&](std::size_t row) { return Cell{share_of(stacks, all[row])}; }},
            {"stack", "", Style::text, [&](std::size_t row) { return Cell{stacks.folded(all[row])}; }},
        };
        Printer(format_of(arguments), std::move(output)).print(sheet);
    }
}

}  // namespace cpc::client
