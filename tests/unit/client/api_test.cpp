#include <cpc/query.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <catch2/catch.hpp>
#include <cstdlib>
#include <thread>

#include "base/file.hpp"

namespace {

const std::string events =
    R"("events":[{"name":"cpu-time"},{"name":"context-switches"},{"name":"migrations"}])";

std::string piece(const std::string& rows, const std::string& continues = "false",
                  const std::string& more = "") {
    return R"({"parameters":{"answer":{"rows":[)" + rows + "]," + more + events + R"(}},"continues":)" +
           continues + "}" + '\0';
}

/// A client whose daemon is the test: replies are written before the call that reads them.
class Conversation {
public:
    explicit Conversation(int timeout_ms = 0) {
        std::string directory = "/tmp/cpc-test-XXXXXX";
        REQUIRE(mkdtemp(directory.data()) != nullptr);
        sockaddr_un address = {.sun_family = AF_UNIX};
        (directory + "/socket").copy(address.sun_path, sizeof address.sun_path - 1);
        const cpc::Descriptor listener(socket(AF_UNIX, SOCK_STREAM, 0));
        REQUIRE(bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);
        REQUIRE(listen(listener.get(), 1) == 0);
        REQUIRE(cpcq_connect(address.sun_path, timeout_ms, &client) == CPCQ_OK);
        daemon = cpc::Descriptor(accept(listener.get(), nullptr, nullptr));
        unlink(address.sun_path);
        rmdir(directory.c_str());
        REQUIRE(cpcq_query_new(CPCQ_BY_THREAD, &query) == CPCQ_OK);
    }
    Conversation(const Conversation&) = delete;
    ~Conversation() {
        cpcq_answer_free(answer);
        cpcq_query_free(query);
        cpcq_disconnect(client);
    }

    void reply(const std::string& bytes) const {
        REQUIRE(write(daemon.get(), bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size()));
    }
    /// The calls that the client has sent since the last look.
    std::string calls() const {
        std::string bytes(4096, '\0');
        bytes.resize(std::max<ssize_t>(recv(daemon.get(), bytes.data(), bytes.size(), MSG_DONTWAIT), 0));
        return bytes;
    }
    std::optional<std::int64_t> integer(std::size_t row, const char* field) const {
        std::int64_t value = 0;
        return cpcq_row_get_int(answer, row, field, &value) ? std::optional(value) : std::nullopt;
    }
    std::optional<double> real(std::size_t row, const char* field) const {
        double value = 0;
        return cpcq_row_get_real(answer, row, field, &value) ? std::optional(value) : std::nullopt;
    }
    std::string text(std::size_t row, const char* field) const {
        const char* bytes = cpcq_row_get_text(answer, row, field);
        return bytes != nullptr ? bytes : "null";
    }
    cpcq_result totals() {
        cpcq_answer_free(answer);
        return cpcq_get_totals(client, query, &answer);
    }
    void watch() const {
        REQUIRE(cpcq_query_set_int(query, CPCQ_OPT_INTERVAL_NS, 1'000'000) == CPCQ_OK);
        REQUIRE(cpcq_watch(client, query) == CPCQ_OK);
    }
    cpcq_result next(int wait_ms) {
        cpcq_answer_free(answer);
        return cpcq_next(client, wait_ms, &answer);
    }
    std::string count(std::size_t row, std::size_t event) const {
        cpcq_count value{};
        std::array<char, CPCQ_COUNT_TEXT_SIZE> text{};
        return cpcq_row_count(answer, row, event, &value) != 0 ? cpcq_count_format(&value, text.data())
                                                               : "null";
    }

    cpc::Descriptor daemon;
    cpcq_client* client = nullptr;
    cpcq_query* query = nullptr;
    cpcq_answer* answer = nullptr;
};

}  // namespace

TEST_CASE("counts are exact to 128 bits, null is not zero, and pieces are joined") {
    Conversation talk;
    talk.reply(piece(R"({"counts":[340282366920938463463374607431768211455,null,0]})", "true",
                     R"("unfinished":true,)") +
               piece(R"({"counts":[9007199254740993,18446744073709551616,1],"scaled":["migrations"]})"));
    REQUIRE(talk.totals() == CPCQ_OK);
    CHECK(cpcq_answer_rows(talk.answer) == 2);
    CHECK(talk.count(0, 0) == "340282366920938463463374607431768211455");
    CHECK(talk.count(0, 1) == "null");
    CHECK(talk.count(0, 2) == "0");
    CHECK(talk.count(1, 0) == "9007199254740993");
    CHECK(talk.count(1, 1) == "18446744073709551616");
    CHECK(cpcq_row_count(talk.answer, 0, 2, nullptr) == CPCQ_COUNTED);
    CHECK(cpcq_row_count(talk.answer, 1, 2, nullptr) == (CPCQ_COUNTED | CPCQ_SCALED));
    CHECK(talk.count(2, 0) == "null");
    CHECK(talk.count(0, 3) == "null");
}

TEST_CASE("a later daemon's objects are passed over in rows, and can be read by key elsewhere") {
    Conversation talk;
    talk.reply(
        piece(R"({"new":{"tid":9,"counts":[[1]]},"name_hex":"ff","name":"x","tid":7,"counts":[1,2,3]})",
              "false", R"("fresh":-5,)"));
    REQUIRE(talk.totals() == CPCQ_OK);
    std::int64_t number = 0;
    CHECK((cpcq_row_int(talk.answer, 0, CPCQ_ROW_TID, &number) && number == 7));
    CHECK_FALSE(cpcq_row_int(talk.answer, 0, CPCQ_ROW_PID, &number));
    CHECK(std::string(cpcq_row_text(talk.answer, 0, CPCQ_ROW_NAME)) == "\xff");
    CHECK(cpcq_value_int(cpcq_value_get(cpcq_answer_info(talk.answer), "fresh"), &number));
    CHECK(number == -5);
}

TEST_CASE("any scalar member of a row can be read by its name") {
    Conversation talk;
    talk.reply(piece(R"({"team":"a\ufffd","team_hex":"61ff","nice":-5,"other":true,"gone":null,"list":[1],)"
                     R"("step":{"start_ns":10,"end_ns":20,"inner":{"end_ns":9}},"counts":[1,2,3]})",
                     "true", R"("unfinished":true,)") +
               piece(R"({"decayed":1.5e+30,"other":false,"team":"b","counts":[1,2,3]},)"
                     R"({"decayed":18446744073709551616,"counts":[1,2,3]},{"decayed":7,"counts":[1,2,3]})"));
    REQUIRE(talk.totals() == CPCQ_OK);
    CHECK(talk.text(0, "team") == "a\xff");
    CHECK(talk.text(1, "team") == "b");
    CHECK(talk.integer(0, "nice") == -5);
    CHECK(talk.integer(0, "other") == 1);
    CHECK(talk.integer(1, "other") == 0);
    CHECK(talk.integer(0, "step.start_ns") == 10);
    CHECK(talk.integer(0, "step.end_ns") == 20);
    CHECK(talk.real(1, "decayed") == 1.5e30);
    CHECK(talk.real(2, "decayed") == 0x1p64);
    CHECK(talk.real(3, "decayed") == 7.0);

    for (const char* absent :
         {"gone", "list", "step", "decayed", "team", "", static_cast<const char*>(nullptr)}) {
        CHECK_FALSE(talk.integer(0, absent));
        CHECK_FALSE(talk.real(0, absent));
    }
    CHECK_FALSE(talk.integer(2, "decayed"));
    CHECK(talk.text(0, "nice") == "null");
    CHECK(talk.text(2, "team") == "null");
    CHECK(talk.text(4, "team") == "null");
}

TEST_CASE("integers keep their sign and their digits at the edges of 64 bits") {
    Conversation talk;
    talk.reply(
        piece(R"({"least":-9223372036854775808,"below":-18446744073709551616,"most":9223372036854775807,)"
              R"("above":9223372036854775808,"counts":[18446744073709551615,18446744073709551617,0]})"));
    REQUIRE(talk.totals() == CPCQ_OK);
    CHECK(talk.integer(0, "least") == INT64_MIN);
    CHECK(talk.integer(0, "most") == INT64_MAX);
    CHECK_FALSE(talk.integer(0, "above"));
    CHECK(talk.real(0, "above") == 0x1p63);
    CHECK(talk.real(0, "below") == -0x1p64);
    CHECK(talk.count(0, 0) == "18446744073709551615");
    CHECK(talk.count(0, 1) == "18446744073709551617");
}

TEST_CASE("each cpcq_field reads the member of its name") {
    Conversation talk;
    talk.reply(
        piece(R"({"thread_id":0,"process_id":1,"tid":2,"pid":3,"uid":4,"cpu":5,"threads":6,"exited":7,)"
              R"("other":8,"step":{"start_ns":9,"end_ns":10},"name":"11","command":"12","cgroup":"13",)"
              R"("kind":"14","counts":[1,2,3]})"));
    REQUIRE(talk.totals() == CPCQ_OK);
    for (int field = 0; field <= CPCQ_ROW_KIND; ++field) {
        std::int64_t number = -1;
        cpcq_row_int(talk.answer, 0, static_cast<cpcq_field>(field), &number);
        const char* text = cpcq_row_text(talk.answer, 0, static_cast<cpcq_field>(field));
        CHECK((field < CPCQ_ROW_NAME ? std::to_string(number) : text) == std::to_string(field));
    }
}

TEST_CASE("100,000 field names can be read, in one row and in a row each") {
    constexpr int names = 100'000;
    std::string wide;
    std::string narrow;
    for (int index = 0; index < names; ++index) {
        const std::string member = "\"f" + std::to_string(index) + "\":" + std::to_string(index) + ",";
        wide += member;
        narrow += ",{" + member + R"("counts":[1,2,3]})";
    }
    Conversation talk;
    const std::jthread daemon([&, bytes = piece("{" + wide + R"("counts":[1,2,3]})" + narrow)] {
        send(talk.daemon.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    });
    REQUIRE(talk.totals() == CPCQ_OK);
    int right = 0;
    for (int index = 0; index < names; ++index) {
        const std::string name = "f" + std::to_string(index);
        right +=
            talk.integer(0, name.c_str()) == index && talk.integer(index + 1, name.c_str()) == index ? 1 : 0;
    }
    CHECK(right == names);
}

TEST_CASE("keys, conditions and options reach the daemon as they were given") {
    Conversation talk;
    cpcq_query_free(talk.query);
    REQUIRE(cpcq_query_new_by("user,later-key", &talk.query) == CPCQ_OK);
    const std::array patterns = {"a*", "b\xff?", "\xc3\xa9"};
    CHECK(cpcq_query_where(talk.query, "command", patterns.data(), patterns.size()) == CPCQ_OK);
    CHECK(cpcq_query_where(talk.query, "user", nullptr, 0) == CPCQ_OK);
    CHECK(cpcq_query_set_text(talk.query, CPCQ_OPT_RANK_BY, "cycles") == CPCQ_OK);
    for (const cpcq_option option :
         {CPCQ_OPT_DEPTH, CPCQ_OPT_LIMIT, CPCQ_OPT_MAX_ROWS, CPCQ_OPT_HALF_LIFE_NS, CPCQ_OPT_UNATTRIBUTED}) {
        CHECK(cpcq_query_set_int(talk.query, option, option) == CPCQ_OK);
    }
    CHECK(talk.totals() == CPCQ_E_INVALID);
    CHECK_THAT(cpcq_last_error(), Catch::Contains("half_life_ns"));

    talk.reply(piece(""));
    REQUIRE(cpcq_get_history(talk.client, talk.query, &talk.answer) == CPCQ_OK);
    CHECK_THAT(
        talk.calls(),
        Catch::Contains(R"({"by":"user,later-key","rank_by":"cycles","depth":12,"limit":13,"max_rows":15,)"
                        R"("half_life_ns":16,"unattributed":true,"filter":{"where":[)"
                        R"({"key":"command","patterns":["a*","\u00e9"],"patterns_hex":["62ff3f"]},)"
                        R"({"key":"user","patterns":[]}]}})"));
}

TEST_CASE("a reply that breaks the interface ends the client") {
    const std::string bad = GENERATE(
        std::string("hello") + '\0', std::string("{}") + '\0', std::string(1000, '[') + '\0', piece("1"),
        piece(R"({"counts":[1,2]})"), piece(R"({"counts":[1,2,-3]})"), piece(R"({"counts":[1,2,3.5]})"),
        piece(R"({"counts":[1,2,340282366920938463463374607431768211456]})"),
        piece(R"({"counts":[1,2,3],"partial":["cycles"]})"), piece(R"({"counts":[1,2,3],"name_hex":"f"})"),
        piece(R"({"counts":[1,2,3],"step":1})"), piece(R"({"counts":[1,2,[3]]})"), piece(R"({"counts":3})"),
        piece("", "false", R"("unfinished":true,)"));
    CAPTURE(bad);
    Conversation talk;
    talk.reply(bad + piece(""));
    CHECK(talk.totals() == CPCQ_E_PROTOCOL);
    CHECK(talk.answer == nullptr);
    CHECK(talk.totals() == CPCQ_E_PROTOCOL);
}

TEST_CASE("a refusal drops the pieces before it and leaves the client usable") {
    Conversation talk;
    talk.reply(piece(R"({"counts":[1,2,3]})", "true", R"("unfinished":true,)") +
               R"({"error":"io.cpc.Counters.PermissionDenied","parameters":{"message":"Join cpc."}})" + '\0' +
               R"({"error":"org.varlink.service.InvalidParameter","parameters":{"parameter":"by"}})" + '\0' +
               piece(""));
    CHECK(talk.totals() == CPCQ_E_PERMISSION);
    CHECK(std::string(cpcq_last_error()) == "Join cpc.");
    CHECK(talk.totals() == CPCQ_E_INVALID);
    CHECK_THAT(cpcq_last_error(), Catch::Contains("\"by\""));
    CHECK(talk.totals() == CPCQ_OK);
    CHECK(cpcq_answer_rows(talk.answer) == 0);
}

TEST_CASE("a reply that comes too late is not taken for the next call's") {
    Conversation talk(20);
    CHECK(talk.totals() == CPCQ_E_TIMEOUT);
    talk.reply(piece(""));
    CHECK(talk.totals() == CPCQ_E_TIMEOUT);
}

TEST_CASE("a daemon that has gone is an error, not SIGPIPE or half an answer") {
    Conversation talk;
    talk.reply(piece(R"({"counts":[1,2,3]})", "true", R"("unfinished":true,)"));
    talk.daemon = cpc::Descriptor();
    CHECK(talk.totals() == CPCQ_E_CLOSED);
    CHECK(talk.answer == nullptr);
}

TEST_CASE("a stream can be polled") {
    Conversation talk;
    talk.watch();
    CHECK(fcntl(cpcq_poll_fd(talk.client), F_GETFD) == FD_CLOEXEC);
    const std::string first = piece(R"({"counts":[1,0,0]})", "true");
    talk.reply(first.substr(0, 30));
    CHECK(talk.next(0) == CPCQ_AGAIN);
    CHECK(cpcq_poll_timeout(talk.client) > 0);
    CHECK(talk.totals() == CPCQ_E_INVALID);

    talk.reply(first.substr(30) + piece(R"({"counts":[2,0,0]})", "true"));
    pollfd readable = {cpcq_poll_fd(talk.client), POLLIN, 0};
    CHECK(poll(&readable, 1, 0) == 1);
    CHECK(talk.next(0) == CPCQ_OK);
    CHECK(talk.count(0, 0) == "1");
    // The second answer has left the socket, so only the timeout can tell of it.
    CHECK(cpcq_poll_timeout(talk.client) == 0);
    CHECK(talk.next(0) == CPCQ_OK);
    CHECK(talk.count(0, 0) == "2");
}

TEST_CASE("a stream that falls silent times out") {
    Conversation talk(20);
    talk.watch();
    CHECK(talk.next(-1) == CPCQ_E_TIMEOUT);
}

TEST_CASE("wrong arguments are refused") {
    Conversation talk;
    CHECK(cpcq_query_set_int(talk.query, CPCQ_OPT_NAME, 1) == CPCQ_E_INVALID);
    CHECK(cpcq_query_set_text(talk.query, CPCQ_OPT_NAME, nullptr) == CPCQ_E_INVALID);
    const char* no_pattern = nullptr;
    CHECK(cpcq_query_where(talk.query, "user", &no_pattern, 1) == CPCQ_E_INVALID);
    CHECK(cpcq_query_where(talk.query, "user", nullptr, 1) == CPCQ_E_INVALID);
    CHECK(cpcq_query_where(talk.query, nullptr, nullptr, 0) == CPCQ_E_INVALID);
    cpcq_query* unmade = talk.query;
    CHECK(cpcq_query_new_by(nullptr, &unmade) == CPCQ_E_INVALID);
    CHECK(unmade == nullptr);
    CHECK(cpcq_get_totals(talk.client, nullptr, &talk.answer) == CPCQ_E_INVALID);
    CHECK(cpcq_watch(talk.client, talk.query) == CPCQ_E_INVALID);
    CHECK(talk.next(0) == CPCQ_E_INVALID);
    CHECK(cpcq_query_set_int(talk.query, CPCQ_OPT_SINCE_NS, 1) == CPCQ_OK);
    CHECK(talk.totals() == CPCQ_E_INVALID);
    CHECK_THAT(cpcq_last_error(), Catch::Contains("since_ns"));

    cpcq_client* other = talk.client;
    CHECK(cpcq_connect(std::string(108, 'x').c_str(), 0, &other) == CPCQ_E_INVALID);
    CHECK_THAT(cpcq_last_error(), Catch::Contains("too long"));
    CHECK(other == nullptr);
}
