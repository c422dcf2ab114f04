#pragma once

#include "output/output.hpp"
#include "output/sheet.hpp"

namespace cpc::client {

enum class Format { table, json, csv };

/// Prints one sheet or a series of them. Each is fully written before `print` returns.
class Printer {
public:
    explicit Printer(Format format, Output output = {}) : format_(format), output_(std::move(output)) {}

    void print(const Sheet& sheet);

private:
    Format format_;
    Output output_;
    bool first_ = true;
    std::string csv_header_;
    std::vector<std::string> csv_notes_;
};

}  // namespace cpc::client
