#include <catch2/catch.hpp>

#include "base/error.hpp"
#include "model/cgroup_name.hpp"
#include "output/printable.hpp"
#include "output/short_names.hpp"
#include "sharing/charging.hpp"
#include "sharing/fairshare/factors.hpp"
#include "sharing/fairshare/price.hpp"
#include "sharing/fairshare/unused_entries.hpp"

using namespace cpc;
using namespace cpc::client;
using namespace std::chrono_literals;
using Catch::Contains;
using Catch::StartsWith;

namespace {

Shares parse(const std::string& text) {
    return parse_shares(text, "f", [](const std::string& name) {
        return name == "alice" ? std::optional<std::uint32_t>(1000) : std::nullopt;
    });
}

/// Three lines, and then those of `more`.
std::string account(const std::string& name, const std::string& shares = "1", const std::string& more = "") {
    return "[[account]]\nname = '" + name + "'\nshares = " + shares + "\n" + more +
           (more.empty() ? "" : "\n");
}

struct Node {
    std::string name;
    std::string parent;
    int shares = 1;
    double used = 0;
};

/// The leaves' factors, by name.
std::map<std::string, double> factors(const std::vector<Node>& nodes, Algorithm algorithm) {
    std::string text;
    std::map<std::string, double> used;
    for (const Node& node : nodes) {
        text += account(node.name, std::to_string(node.shares),
                        node.parent.empty() ? "" : "parent = '" + node.parent + "'");
        used[node.name] = node.used;
    }
    const Shares shares = parse(text);
    std::vector<double> own;
    for (const Account& each : shares.accounts()) {
        own.push_back(used.at(each.name));
    }
    for (std::size_t index = own.size(); index-- > 0;) {
        if (const auto parent = shares.accounts()[index].parent) {
            own[*parent] += own[index];
        }
    }
    const auto all = factors_of(shares, own, algorithm);
    std::map<std::string, double> leaves;
    for (std::size_t index = 0; index < all.size(); ++index) {
        if (shares.accounts()[index].children.empty()) {
            leaves[shares.accounts()[index].name] = all[index].value_or(-1);
        }
    }
    return leaves;
}

std::string costs(const std::vector<Count>& amounts, const char* price, bool time = false) {
    std::string text;
    for (const Count cost : costs_of(amounts, parse_price(price, time))) {
        text += (text.empty() ? "" : " ") + money_text(cost);
    }
    return text;
}

using Factors = std::map<std::string, double>;

}  // namespace

TEST_CASE("the classic factors are those of the example in Slurm's manual") {
    const Factors found = factors({{"A", "", 40},
                                   {"B", "A", 30},
                                   {"C", "A", 10},
                                   {"D", "", 60},
                                   {"E", "D", 25},
                                   {"F", "D", 35},
                                   {"u1", "B", 1, 0.2},
                                   {"u2", "C", 1, 0.25},
                                   {"u3", "C"},
                                   {"u4", "E", 1, 0.25},
                                   {"u5", "F"}},
                                  Algorithm::classic);
    for (const auto& [name, factor] :
         Factors{{"u1", 0.408479}, {"u2", 0.022097}, {"u3", 0.125}, {"u4", 0.5}, {"u5", 0.749154}}) {
        CHECK(found.at(name) == Approx(factor).margin(5e-7).epsilon(0));
    }
}

TEST_CASE("Fair Tree puts every leaf of a less served account above those of its sibling") {
    CHECK(factors({{"busy", "", 500},
                   {"b4", "busy", 25, 301},
                   {"b2", "busy", 25, 102},
                   {"b1", "busy", 25, 37},
                   {"b3", "busy", 25, 236},
                   {"calm", "", 500},
                   {"c", "calm", 1, 554}},
                  Algorithm::fair_tree) ==
          Factors{{"c", 1}, {"b1", 0.8}, {"b2", 0.6}, {"b3", 0.4}, {"b4", 0.2}});
}

TEST_CASE("Fair Tree's three kinds of tie") {
    SECTION("sibling leaves share a rank, and the next rank is skipped") {
        CHECK(factors({{"a", "", 1, 0.1}, {"b", "", 3, 0.3}, {"c", "", 1, 0.6}, {"idle"}},
                      Algorithm::fair_tree) == Factors{{"idle", 1}, {"a", 0.75}, {"b", 0.75}, {"c", 0.25}});
    }
    SECTION("sibling accounts merge their children") {
        CHECK(factors(
                  {{"A"}, {"a1", "A", 1, 1}, {"a2", "A", 1, 9}, {"B"}, {"b1", "B", 1, 4}, {"b2", "B", 1, 6}},
                  Algorithm::fair_tree) == Factors{{"a1", 1}, {"b1", 0.75}, {"b2", 0.5}, {"a2", 0.25}});
    }
    SECTION("a leaf shares the rank of its sibling account's best") {
        CHECK(factors({{"A"}, {"a1", "A", 1, 1}, {"a2", "A", 1, 9}, {"leaf", "", 1, 10}, {"last", "", 1, 11}},
                      Algorithm::fair_tree) == Factors{{"a1", 1}, {"leaf", 1}, {"a2", 0.5}, {"last", 0.25}});
    }
}

TEST_CASE("work goes to the deepest cgroup, then to the user, then to the root cgroup") {
    const Shares shares =
        parse(account("inner", "1", "parent = 'outer'\ncgroups = ['/a/b/']") +
              account("person", "1", "users = ['alice', '7', 8]") + account("outer", "1", "cgroups = '/a'") +
              account("rest", "1", "cgroups = ['/']"));
    const auto owner = [&](std::uint32_t uid, const char* cgroup) {
        return shares.accounts().at(shares.judge({{uid}, cgroup}).account.value_or(99)).name;
    };
    CHECK(owner(1000, "/a/b/c") == "inner");
    CHECK(owner(1000, "/a/b") == "inner");
    CHECK(owner(1000, "/a/bc") == "outer");
    CHECK(owner(1000, "/ab") == "person");
    CHECK(owner(7, "/") == "person");
    CHECK(owner(8, "") == "person");
    CHECK(owner(9, "/ab") == "rest");
    CHECK(shares.half_life() == 7 * 24h);
    CHECK(!parse(account("a", "1", "users = [1]")).judge({{2}, "/a"}).account);
}

TEST_CASE("users who are not looked up match by name") {
    const Shares shares = parse_shares(account("a", "1", "users = ['carol']"), "f", nullptr);
    CHECK(shares.judge({{std::nullopt, "carol"}, "/"}).account == 0U);
    CHECK(!shares.judge({{std::nullopt, "dave"}, "/"}).account);
}

TEST_CASE("an entry is unused unless some work is its user's, or in or below its cgroup") {
    const Shares shares = parse_shares(
        account("a", "1", "cgroups = ['/', '/a', '/a/b', '/a/b/c/d', '/we']\nusers = [7, 8, 'bob', 'carol']"),
        "f", nullptr);
    UnusedEntries unused(shares);
    CHECK(unused.notes().size() == 9);
    unused.add_work({{7}, "/a/b/c"});
    unused.add_work({{std::nullopt, "carol"}, "/web"});
    const std::string rest = R"( of the account "a" matches no work in this report.)";
    CHECK(unused.notes() == std::vector{R"(f:4: the cgroup "/a/b/c/d")" + rest,
                                        R"(f:4: the cgroup "/we")" + rest, "f:5: the user 8" + rest,
                                        R"(f:5: the user "bob")" + rest});
}

TEST_CASE("a mistake in a shares file is named with its line") {
    std::string deep = account("0");
    for (int level = 1; level <= 32; ++level) {
        deep += account(std::to_string(level), "1", "parent = '" + std::to_string(level - 1) + "'");
    }
    const std::vector<std::tuple<std::string, int, const char*>> mistakes = {
        {"", 1, "no [[account]]"},
        {"\nhalf-life = 7d\n", 2, "TOML"},
        {"\nhalf_life = '7d'\n", 2, "Did you mean \"half-life\""},
        {"\nhalf-life = 'soon'\n" + account("a"), 2, "soon"},
        {"half-life = '0s'\n" + account("a"), 1, "\"none\""},
        {"half-life = 7\n" + account("a"), 1, "in quotes"},
        {account("a", "1", "half-life = '1d'"), 4, "above the first"},
        {"\n[account]\nname = 'a'\n", 2, "double brackets"},
        {account("a") + "[[account]]\nshares = 1\n", 4, "no \"name\""},
        {account("a") + "[[account]]\nname = 'b'\n", 4, "no \"shares\""},
        {account("a") + account("a"), 5, "line 1 has it"},
        {account("(unmatched)"), 2, "parenthesis"},
        {account("a", "0"), 3, "from 1 to"},
        {account("a", "-5"), 3, "from 1 to"},
        {account("a", "0.5"), 3, "whole number"},
        {account("a", "4294967297"), 3, "from 1 to"},
        {account("a", "1", "user = [1]"), 4, "Did you mean \"users\""},
        {account("web") + account("b", "1", "parent = 'wbe'"), 7, "Did you mean \"web\""},
        {account("a", "1", "parent = 'a'"), 1, "lead back"},
        {account("below", "1", "parent = 'a'") + account("a", "1", "parent = 'a'"), 5,
         "\"a\": its parents lead back"},
        {deep, 128, "32 levels"},
        {account("a", "1", "users = [\n1,\n'9-1']"), 6, "range"},
        {account("a", "1", "users = [-1]"), 4, "uid"},
        {account("a", "1", "users = [true]"), 4, "or a uid"},
        {account("a", "1", "users = [1000]") + account("b", "1", "users = ['alice']"), 8,
         "line 4 gives it to \"a\""},
        {account("a", "1", "cgroups = ['/x']") + account("b", "1", "cgroups = ['/x/']"), 8, "line 4"},
        {account("a", "1", "cgroups = ['nginx.service']"), 4, "slash"},
        {account("a", "1", "cgroups = ['/sys/fs/cgroup/x']"), 4, "mount point"},
        {account("a", "1", "cgroups = ['/docker-*']"), 4, "wildcards"},
        {account("a", "1", "cgroups = ['/x/../y']"), 4, "\"..\""},
    };
    for (const auto& [text, line, cause] : mistakes) {
        CAPTURE(text);
        CHECK_THROWS_WITH(parse(text), StartsWith("f:" + std::to_string(line) + ": ") && Contains(cause));
    }
}

TEST_CASE("the unit is cycles where measured, else tsc, else cpu-time") {
    const EventStatus time = {"cpu-time"};
    const EventStatus tsc = {"tsc"};
    CHECK(choose_unit({time, tsc, {"cycles"}}, {}).name == "cycles");
    CHECK(choose_unit({time, tsc, {"cycles", "scaled", "", 0.3}}, {}).name == "cycles");
    CHECK(choose_unit({time, tsc, {"cycles", "counting", "paused", 0.3}}, {}).name == "tsc");
    CHECK(choose_unit({time, {"cycles", "unavailable", "no PMU", 0}}, {}).name == "cpu-time");
    CHECK(choose_unit({time, tsc}, "cpu-time").name == "cpu-time");
    CHECK_THROWS_WITH(choose_unit({time, {"cycles", "unavailable", "no PMU", 0}}, "cycles"),
                      Contains("no PMU"));
    CHECK_THROWS_WITH(choose_unit({time, tsc}, "cputime"), Contains("Did you mean \"cpu-time\""));
}

TEST_CASE("costs add up to the rounded total, and the odd hundredths go to the largest remainders") {
    CHECK(costs({1, 1, 1, 0}, "100/total") == "33.34 33.33 33.33 0.00");
    CHECK(costs({14, 17, 69}, "0.10/total") == "0.01 0.02 0.07");
    CHECK(costs({4, 4, 4, 3}, "0.001/1") == "0.01 0.01 0.00 0.00");
    CHECK(costs({5'400'000'000'000}, "0.04/1h", true) == "0.06");
    CHECK(costs({2'500'000'000'000}, ".02/T") == "0.05");
    const Count huge = Count{1} << 90;
    CHECK(costs({huge, huge + 1, huge}, "999999999999999.98/total") ==
          "333333333333333.33 333333333333333.33 333333333333333.32");
    CHECK_THROWS_WITH(costs({huge}, "999999999999999/1"), Contains("digits"));
    CHECK_THROWS_WITH(costs({0, 0}, "5/total"), Contains("nothing was charged"));
    for (const char* wrong : {"", "5", "5/", "/total", "-5/total", "1,200/total", "$5/total", "1e3/total",
                              "5/0", "5/1h", "5/1/2"}) {
        CAPTURE(wrong);
        CHECK_THROWS_AS(parse_price(wrong, false), Error);
    }
    CHECK_THROWS_AS(parse_price("5/1G", true), Error);
    CHECK_THROWS_AS(parse_price("5/1000", true), Error);
}

TEST_CASE("units and containers get the names that their owners know") {
    const std::string id = "0123456789ab" + std::string(52, 'c');
    const std::vector<std::pair<std::string, std::string>> names = {
        {"/", "/"},
        {"/batch/job 7", "/batch/job 7"},
        {"/user.slice", "/user.slice"},
        {"/system.slice/nginx.service", "nginx.service"},
        {"/system.slice/system-getty.slice/getty@tty1.service/udev", "getty@tty1.service/udev"},
        {"/user.slice/user-1000.slice/session-3.scope", "u1000: session-3.scope"},
        {"/user.slice/user-1000.slice/user@1000.service", "u1000: user@1000.service"},
        {"/user.slice/user-1000.slice/user@1000.service/user-0.slice/a\\x2db.service", "u1000: a-b.service"},
        {"/system.slice/docker-" + id + ".scope", "docker 0123456789ab"},
        {"/docker/" + id + "/init", "docker 0123456789ab/init"},
        {"/machine.slice/libpod-" + id + ".scope/container", "podman 0123456789ab/container"},
        {"/kubepods.slice/kubepods-burstable.slice/"
         "kubepods-burstable-pod1a2b3c4d_0000_4000_8000_000000000000.slice/"
         "cri-containerd-" +
             id + ".scope",
         "pod 1a2b3c4d: containerd 0123456789ab"},
        {"/kubepods/besteffort/pod1a2b3c4d-0000-4000-8000-000000000000/" + id,
         "pod 1a2b3c4d: container 0123456789ab"},
        {"/machine.slice/machine-qemu\\x2d1\\x2dweb.scope/libvirt/vcpu0", "vm web/libvirt/vcpu0"},
        {"/lxc.payload.db/init.scope", "lxc db/init.scope"},
    };
    for (const auto& [path, name] : names) {
        CHECK(readable_cgroup({path}, [](std::string_view uid) { return "u" + std::string(uid); }) == name);
    }
}

TEST_CASE("a long name keeps its ends, and what tells it from names with the same ends") {
    using Names = std::map<std::string, std::string>;
    const auto padded = [](const std::string& middle) {
        return std::string(50, 'a') + middle + std::string(50, 'z');
    };
    CHECK(shortened_names({"short", padded("1")}, 20) == Names{{padded("1"), "aaaaaaaa…zzzzzzzzzzz"}});
    CHECK(shortened_names({padded("é"), padded("è")}, 20) ==
          Names{{padded("é"), "aaaaaa…aézzz…zzzzzz"}, {padded("è"), "aaaaaa…aèzzz…zzzzzz"}});
}

TEST_CASE("shortened names are distinct and fit, however alike the names are") {
    std::set<std::string> names = {"aaaaaaaa…aaaaaaaaaaa"};
    for (std::size_t length = 21; length < 300; ++length) {
        names.insert(std::string(length, 'a'));
        names.insert("日本語" + std::string(length / 2, 'a') + "\x1b" + std::string(length / 2, 'a'));
    }
    std::set<std::string> shown = {"aaaaaaaa…aaaaaaaaaaa"};
    for (const auto& [name, text] : shortened_names(names, 20)) {
        CHECK(printable(text).text == text);
        CHECK(printable(text).width <= 20);
        shown.insert(text);
    }
    CHECK(shown.size() == names.size());
}
