// Prometheus's text format, version 0.0.4.
#pragma once

#include <string>
#include <string_view>

#include "base/count.hpp"

namespace cpc::client {

/// Formats `name="bytes"`, with unprintable bytes as \xNN. systemd's own names can contain a literal \xNN, so
/// a second label, `name_hex`, then gives the exact bytes.
std::string metric_label(std::string_view name, std::string_view bytes);

/// Nanoseconds as seconds, exactly, with nine decimals.
std::string metric_seconds(Count ns);

class Exposition {
public:
    /// Starts a family: a counter if its name ends in _total, else a gauge. One without samples is left out.
    Exposition& family(std::string name, std::string_view help);
    /// `labels` are from metric_label, with commas between.
    void sample(std::string_view value, std::string_view labels = {});

    std::string take() { return std::move(text_); }

private:
    std::string text_;
    std::string name_;
    std::string unwritten_heading_;
};

}  // namespace cpc::client
