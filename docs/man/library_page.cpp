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

/// So that `man cpcq_connect` finds the page that declares it.
void add_links(Files& pages, const std::string& header, const std::string& page) {
    for (const std::string& line : split(header, '\n')) {
        const std::string before = line.substr(0, line.find('('));
        const std::string name = before.substr(before.rfind(' ') + 1);
        const bool declares =
            before != line && line.find_first_of("/ *#") != 0 && !line.starts_with("typedef");
        if (declares && (name.starts_with("cpc") || name.starts_with("pctx_"))) {
            pages["man3/" + name + ".3"] = ".so man3/" + page + ".3\n";
        }
    }
}

void add_page(Files& pages, const Sources& sources, const std::string& name, const std::string& summary,
              const std::vector<std::string>& headers, const std::string& example) {
    std::string reference;
    for (const std::string& path : headers) {
        const std::string header = sources.read("libcpc/include/" + path);
        reference += reference_of(header);
        add_links(pages, header, name);
    }
    pages["man3/" + name + ".3"] =
        roff::heading(name, 3, summary) +
        sources.fill(name + ".3", {{"REFERENCE", reference},
                                   {"EXAMPLE", roff::verbatim(sources.read("libcpc/examples/" + example))}});
}

}  // namespace

Files library_pages(const Sources& sources) {
    Files pages;
    add_page(pages, sources, "cpcq", "Ask cpcd for the counts of threads, processes and cores",
             {"cpc/query.h"}, "busiest.c");
    add_page(pages, sources, "libcpc", "Count events for a thread or a CPU", {"libcpc.h", "libpctx.h"},
             "measure.c");
    pages["man3/libcpc++.3"] =
        roff::heading("libcpc++", 3, "Measure scopes of C++ code") +
        sources.fill("libcpc++.3", {{"EXAMPLE", roff::verbatim(sources.read("libcpc/examples/scopes.cpp"))}});
    return pages;
}

}  // namespace cpc::manual
