#include <sstream>

#include "base/text.hpp"
#include "manual.hpp"
#include "roff.hpp"

namespace cpc::manual {
namespace {

constexpr std::string_view title_start = "/* ---- ";
constexpr std::string_view title_end = " ---- */";

/// The header from its first title on: titles become subsections, and comments at the margin become prose.
std::string reference_of(const std::string& header) {
    const auto start = header.find(title_start);
    std::istringstream lines(header.substr(start, header.find("\n#pragma GCC visibility pop") - start));
    std::string source;
    std::string code;
    const auto end_code = [&] {
        source += code.empty() ? "" : ".PP\n.RS 4\n" + roff::verbatim(code) + ".RE\n";
        code.clear();
    };
    for (std::string line; std::getline(lines, line);) {
        const bool opens_comment = line.starts_with("/* ");
        if (line.empty() || opens_comment) {
            end_code();
        }
        if (line.starts_with(title_start)) {
            line.resize(line.size() - title_end.size());
            source += ".SS " + roff::escape(line.substr(title_start.size())) + "\n";
        } else if (opens_comment || line.starts_with(" * ")) {
            source += (opens_comment ? ".PP\n" : "") + roff::prose(line.substr(3, line.find(" */") - 3));
        } else if (!line.empty()) {
            code += line + "\n";
        }
    }
    end_code();
    return source;
}

}  // namespace

Files library_pages(const Sources& sources) {
    const std::string header = sources.read("libcpc/include/cpc/query.h");
    Files pages;
    pages["man3/cpcq.3"] =
        roff::heading("cpcq", 3, "Ask cpcd for the counts of threads, processes and cores") +
        sources.fill("cpcq.3", {{"REFERENCE", reference_of(header)},
                                {"EXAMPLE", roff::verbatim(sources.read("libcpc/examples/busiest.c"))}});
    // So that `man cpcq_connect` finds it.
    for (const std::string& line : split(header, '\n')) {
        const std::string before = line.substr(0, line.find('('));
        const std::string name = before.substr(before.rfind(' ') + 1);
        if (before != line && name.starts_with("cpcq_") && !line.starts_with('/') && !line.starts_with('*')) {
            pages["man3/" + name + ".3"] = ".so man3/cpcq.3\n";
        }
    }
    return pages;
}

}  // namespace cpc::manual
