#include <catch2/catch.hpp>

#include "base/toml_file.hpp"

using namespace cpc;

namespace {

std::string dotted_key(std::size_t parts, const std::string& part = "a") {
    std::string key = part;
    for (std::size_t more = 1; more < parts; ++more) {
        key += "." + part;
    }
    return key;
}

}  // namespace

TEST_CASE("a key may have 16 parts, wherever it stands") {
    const auto [before, after] = GENERATE(table<std::string, std::string>({
        {"", " = 1.5"},
        {"[", "]"},
        {"[[", "]]"},
        {"x = {y = 0.5, ", " = 1}"},
        {R"(x = {y = "#\"\\", )", " = 1}"},
        {R"(x = {y = '\', )", " = 1}"},
        {R"(x = {y = "", )", " = 1}"},
        {R"(x = {y = """"a\"""""", )", " = 1}"},
        {"x = {y = ''''a'''', ", " = 1}"},
        {"# it's\n", " = 1"},
    }));
    for (const char* part : {"a", R"( "=" )"}) {
        CAPTURE(before, part);
        CHECK_NOTHROW(parse_toml(before + dotted_key(16, part) + after, "f"));
        CHECK_THROWS_WITH(parse_toml(before + dotted_key(17, part) + after, "f"),
                          Catch::Contains("more than 16 parts"));
    }
}

TEST_CASE("lists may be nested 16 deep") {
    const auto nested = [](std::size_t depth) {
        return "\nx = " + std::string(depth, '[') + std::string(depth, ']');
    };
    CHECK_NOTHROW(parse_toml(nested(16), "f"));
    CHECK_THROWS_WITH(parse_toml(nested(17), "f"), Catch::StartsWith("f:2: ") && Catch::Contains("16 deep"));
}

TEST_CASE("dots and brackets in strings and comments are not nesting") {
    const std::string text = dotted_key(40) + std::string(40, '[');
    for (const std::string mark : {"'", "\"", "'''", R"(""")"}) {
        CHECK(parse_toml("x = " + mark + text + mark + " # " + text, "f")["x"].value_or("") == text);
    }
}
