#include "output/printer.hpp"

#include <algorithm>

#include "output/formats.hpp"

namespace cpc::client {
namespace {

constexpr std::size_t write_bytes = std::size_t{64} << 10;

}  // namespace

void MarkedKeys::add(const Column& column, const Cell& cell) {
    if (cell.scaled && std::ranges::count(scaled, column.key) == 0) {
        scaled.emplace_back(column.key);
    }
    if (cell.partial && std::ranges::count(partial, column.key) == 0) {
        partial.emplace_back(column.key);
    }
}

void Printer::print(const Sheet& sheet) {
    std::string buffer;
    const Sink sink = [&](std::string_view text) {
        buffer += text;
        if (buffer.size() >= write_bytes) {
            output_.write(buffer);
            buffer.clear();
        }
    };
    if (format_ == Format::table) {
        sink(std::exchange(first_, false) ? "" : "\n");
        render_table(sheet, sink);
    } else if (format_ == Format::json) {
        render_json(sheet, sink);
    } else {
        // Should the events change in mid-stream, the old header would put counts under the wrong names.
        if (std::string header = csv_header(sheet); header != csv_header_) {
            sink(csv_header_ = std::move(header));
        }
        render_csv_rows(sheet, sink);
        for (const std::string& note : sheet.notes) {
            if (std::ranges::count(csv_notes_, note) == 0) {
                tell_user(note);
            }
        }
        csv_notes_ = sheet.notes;
    }
    output_.write(buffer);
}

}  // namespace cpc::client
