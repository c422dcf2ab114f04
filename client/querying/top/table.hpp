#pragma once

#include <vector>

#include "querying/top/feed.hpp"
#include "querying/top/fields.hpp"

namespace cpc::client::top {

/// The lines of a picture as the settings have them: grouped, filtered, sorted, and each expanded process
/// followed by its threads. It refers to both.
struct LineTable {
    LineTable(const Picture& picture, const Settings& settings);

    const Frame& frame;
    std::vector<LineField> fields;
    std::string by;
    std::vector<Line> lines;
    /// Sentences on how the lines differ from what was asked for.
    std::vector<std::string> caveats;
};

/// For JSON and CSV. It refers to the table.
Sheet sheet_of(const LineTable& table);

}  // namespace cpc::client::top
