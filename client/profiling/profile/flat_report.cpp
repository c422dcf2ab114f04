#include "profiling/profile/flat_report.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace cpc::client {
namespace {

struct FlatRow {
    std::string application;
    ProcedureName name;
    std::optional<SourceLine> source;
    SampleWeight weight;
};

/// A row for each sampled location. Without `by_line`, the source line is the symbol's first.
std::vector<FlatRow> rows_of_locations(const Profile& profile, const ProcedureNames& names, bool by_line) {
    struct Wanted {
        std::vector<std::uint64_t> addresses;
        std::vector<std::size_t> rows;
    };
    std::map<Image*, Wanted> wanted;
    std::vector<FlatRow> rows;
    for (const auto& [location, weight] : profile.by_location) {
        const auto* code =
            std::get_if<Procedure::InImage>(&profile.procedures.all()[raw(location.procedure)].what);
        if (code != nullptr && (by_line || !code->symbol.name.empty())) {
            wanted[code->image.get()].addresses.push_back(by_line ? location.address
                                                                  : code->symbol.range.start);
            wanted[code->image.get()].rows.push_back(rows.size());
        }
        ProcedureName name = names.by_id[raw(location.procedure)];
        if (name.image.empty()) {
            name = {name.frame_text()};
        }
        rows.push_back(
            {names.by_id[raw(location.application)].frame_text(), std::move(name), std::nullopt, weight});
    }
    for (const auto& [image, asked] : wanted) {
        auto lines = source_lines(*image, asked.addresses);
        for (std::size_t index = 0; index < lines.size(); ++index) {
            rows[asked.rows[index]].source = std::move(lines[index]);
        }
    }
    return rows;
}

std::vector<FlatRow> merged_rows(std::vector<FlatRow> rows) {
    const auto key = [](const FlatRow& row) {
        return std::tie(row.application, row.name.image, row.name.symbol, row.source);
    };
    std::ranges::sort(rows, {}, key);
    std::vector<FlatRow> merged;
    for (FlatRow& row : rows) {
        if (!merged.empty() && key(merged.back()) == key(row)) {
            merged.back().weight += row.weight;
        } else {
            merged.push_back(std::move(row));
        }
    }
    std::ranges::stable_sort(merged, std::greater<>(), [](const FlatRow& row) { return row.weight.count; });
    return merged;
}

Cell short_source(const FlatRow& row) {
    if (!row.source) {
        return {};
    }
    const auto& [file, line] = *row.source;
    return {fmt::format("{}:{}", file.substr(file.rfind('/') + 1), line)};
}

}  // namespace

void add_flat_rows(Sheet& sheet, const Profile& profile, const ProcedureNames& names, bool by_line,
                   std::size_t limit) {
    const auto rows =
        std::make_shared<std::vector<FlatRow>>(merged_rows(rows_of_locations(profile, names, by_line)));
    sheet.rows = std::min(rows->size(), limit);
    using In = const FlatRow&;
    const auto column = [&](const char* key, const char* heading, Style style,
                            const std::function<Cell(In)>& cell) {
        sheet.columns.push_back({key, heading, style, [=](std::size_t row) { return cell((*rows)[row]); }});
    };
    const auto total = static_cast<double>(profile.total.count);
    column("samples", "SAMPLES", Style::number, [](In row) { return Cell{Count{row.weight.samples}}; });
    column("count", "", Style::count, [](In row) { return Cell{row.weight.count}; });
    column("share", "%", Style::percent,
           [=](In row) { return Cell{static_cast<double>(row.weight.count) / total}; });
    column("", "SOURCE", Style::name, short_source);
    column("file", "", Style::name, [](In row) { return row.source ? Cell{row.source->file} : Cell{}; });
    column("line", "", Style::number, [](In row) { return row.source ? Cell{row.source->line} : Cell{}; });
    column("", "IMAGE", Style::name, [](In row) { return Cell{row.name.file_name()}; });
    column("image", "", Style::name, [](In row) { return Cell{row.name.image}; });
    column("application", "APPLICATION", Style::name, [](In row) { return Cell{row.application}; });
    column("symbol", "SYMBOL", Style::name, [](In row) { return cell_of(row.name.symbol); });
}

}  // namespace cpc::client
