#include <catch2/catch.hpp>
#include <cerrno>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "wire/json_writer.hpp"

using namespace cpc;
using namespace std::chrono_literals;

TEST_CASE("durations are read as people type them") {
    CHECK(parse_duration("250ms") == 250ms);
    CHECK(parse_duration("0.1") == 100ms);
    CHECK(parse_duration("1h30m") == 90min);
    CHECK(parse_duration(" 10 min ") == 10min);
    CHECK(parse_duration("1.5d") == 36h);
    CHECK(parse_duration("7D") == 168h);
    CHECK(parse_duration("1H30M") == 90min);
    CHECK(parse_duration("10 Min 500MS") == 10min + 500ms);
    for (const char* text : {"", "s", "-1s", "10x", "1h30", "1M", "1Y6M", "300y", "1e3", "1,5s"}) {
        CHECK_THROWS_WITH(parse_duration(text), Catch::Contains(quote(text)));
    }
}

TEST_CASE("sizes are powers of 1,024") {
    CHECK(parse_bytes("4096") == 4096);
    CHECK(parse_bytes("1G") == 1073741824);
    CHECK(parse_bytes("1.5 MiB") == 1572864);
    CHECK(parse_bytes("10Gi") == 10737418240);
    CHECK(parse_bytes("2gib") == 2147483648);
    CHECK(parse_bytes("1Kb") == 1024);
    CHECK_THROWS_AS(parse_bytes("lots"), Error);
    CHECK_THROWS_AS(parse_bytes("99999999999T"), Error);
}

TEST_CASE("an error gives the operation, the cause, errno and the cure") {
    CHECK(std::string(Error("open \"x\"", "", ENOENT, "Create it.").what()) ==
          "cannot open \"x\": No such file or directory (ENOENT). Create it.");
}

TEST_CASE("a count past 2^64 is written and read with every digit") {
    const Count count = (Count{1} << 64) + 1;
    CHECK(JsonWriter().count(count).text() == "18446744073709551617");
    CHECK((parse_count("18446744073709551617") == count));
    CHECK(!parse_count("1.5"));
}

TEST_CASE("JSON keeps the bytes of a name that is not UTF-8") {
    CHECK(JsonWriter().bytes_member("name", "a\"\n\xc3\xa9").text() == R"("name":"a\"\n\u00e9")");
    CHECK(JsonWriter().bytes_member("name", "a\xc3").text() == R"("name":"a\ufffd","name_hex":"61c3")");
    CHECK(from_hex("61c3") == "a\xc3");
    CHECK(!from_hex("6g"));
}

TEST_CASE("a typo gets the nearest word and nonsense gets none") {
    const std::vector<std::string> words = {"cycles", "instructions"};
    CHECK(suggest("cylces", words) == " Did you mean \"cycles\"?");
    CHECK(suggest("bananas", words).empty());
}

TEST_CASE("a word that only looks like another gets no suggestion") {
    const std::vector<std::string> words = {"--pid", "--by", "--until", "--sort",
                                            "top",   "run",  "web1",    "web2"};
    for (const char* typed : {"--uid", "-p", "--unit", "--port", "stop", "ps", "rm", "web3", ""}) {
        CHECK(suggest(typed, words) == "");
    }
    CHECK(suggest("-PID", words) == " Did you mean \"--pid\"?");
    CHECK(suggest("tpo", words) == " Did you mean \"top\"?");
}
