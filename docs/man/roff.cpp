#include "roff.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/text.hpp"
#include "cpc_version.h"

namespace cpc::roff {

std::string escape(std::string_view text) {
    static const std::map<char, const char*> escapes = {
        {'\\', "\\e"},  {'-', "\\-"},   {'\'', "\\(aq"}, {'"', "\\(dq"},
        {'`', "\\(ga"}, {'^', "\\(ha"}, {'~', "\\(ti"},
    };
    std::string escaped;
    for (const char letter : text) {
        if (letter == '.' && (escaped.empty() || escaped.back() == '\n')) {
            escaped += "\\&";
        }
        const auto found = escapes.find(letter);
        escaped += found != escapes.end() ? found->second : std::string(1, letter);
    }
    return escaped;
}

std::string heading(const std::string& name, int section, const std::string& summary) {
    std::string title = name;
    std::transform(title.begin(), title.end(), title.begin(), [](char c) { return std::toupper(c); });
    // No date, so that builds are reproducible. No hyphenation, which would break flags and paths.
    return ".TH " + escape(title) + " " + std::to_string(section) + " \"\" \"cpc " CPC_VERSION "\"\n" +
           ".nr HY 0\n.nh\n.ad l\n.SH NAME\n" + escape(name) + " \\- " + escape(summary) + "\n";
}

std::string prose(std::string_view text) {
    std::string source;
    bool bold = false;
    for (const std::string& line : split(text, '\n')) {
        std::string_view rest = line;
        for (auto tick = rest.find('`'); tick != std::string_view::npos; tick = rest.find('`')) {
            bold = !bold;
            source += escape(rest.substr(0, tick)) + (bold ? "\\fB" : "\\fR");
            rest.remove_prefix(tick + 1);
        }
        source += (line.empty() ? ".PP" : escape(rest)) + "\n";
    }
    return source;
}

std::string verbatim(std::string_view text) {
    return ".EX\n" + escape(text) + ".EE\n";
}

std::string item(const std::string& term, const std::string& meaning) {
    return ".TP\n" + term + "\n" + prose(meaning.ends_with('.') ? meaning : meaning + ".");
}

std::string options(const client::Options& all) {
    std::string source;
    for (const client::Option& option : all) {
        std::string help = option.help;
        for (const std::string& choice : option.choices) {
            help += (choice == option.choices.front() ? ": `" : ", `") + choice + "`";
        }
        const std::string value = option.value.empty() ? "" : " \\fI" + escape(option.value) + "\\fR";
        source += item("\\fB" + escape(option.name) + "\\fR" + value, help);
    }
    return source;
}

}  // namespace cpc::roff
