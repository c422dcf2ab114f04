#include "collector/cgroup_names.hpp"

#include <catch2/catch.hpp>
#include <map>

namespace cpc {
namespace {

/// A kernel that frees a cgroup as soon as it is removed.
struct FakeCgroups : HookCgroups {
    using Lineage = std::array<cpc_cgroup_ref, CPC_LINEAGE>;

    Lineage make(const Lineage& parent, const std::string& name) {
        cpc_cgroup& cgroup = live[++last_id] = {};
        cgroup.id = last_id;
        cgroup.parent = parent[0];
        name.copy(cgroup.name, sizeof(cgroup.name) - 1);
        return {{{last_id, last_id}, parent[0], parent[1]}};
    }
    void remove(const Lineage& cgroup) {
        const cpc_cgroup entry = live.extract(cgroup[0].id).mapped();
        if (log.size() < CPC_REMOVAL_LOG) {
            log[shared.removals++] = entry;
        } else {
            ++shared.removals_unlogged;
        }
    }

    cpc_control& control() const override { return shared; }
    std::optional<cpc_cgroup> find_cgroup(const cpc_cgroup_ref& cgroup) override {
        return live.contains(cgroup.address) ? std::optional(live.at(cgroup.address)) : std::nullopt;
    }
    std::vector<std::uint64_t> logged_removals() const override {
        std::vector<std::uint64_t> numbers;
        numbers.reserve(log.size());
        for (const auto& [number, entry] : log) {
            numbers.insert(numbers.begin(), number);
        }
        return numbers;
    }
    std::optional<cpc_cgroup> removal(std::uint64_t number) const override { return log.at(number); }
    void forget_removal(std::uint64_t number) override { log.erase(number); }

    std::string path_of(const Lineage& cgroup, std::size_t longest = SIZE_MAX) {
        return *names->name(cgroup, longest).path;
    }
    Snapshot cut() {
        Snapshot snapshot = {.epoch = ++epoch};
        names->tell_removals(snapshot);
        return snapshot;
    }

    mutable cpc_control shared{};
    std::map<std::uint64_t, cpc_cgroup> live;
    std::map<std::uint64_t, cpc_cgroup> log;
    std::uint64_t last_id = 0;
    std::uint64_t epoch = 0;
    Lineage root = make({}, "");
    std::optional<CgroupNames> names{std::in_place, *this};
};

}  // namespace

TEST_CASE_METHOD(FakeCgroups, "a removed cgroup keeps its name through restarts while a record needs it") {
    const Lineage pod = make(make(root, "pods"), "pod");
    const Lineage app = make(pod, "app");
    remove(app);
    remove(pod);
    CHECK(cut().removed_cgroups.size() == 2);
    names->sweep({}, epoch - 1);
    for (int restart = 0; restart < 2; ++restart) {
        names.emplace(*this);
        CHECK(path_of(app) == "/pods/pod/app");
        CHECK(*cut().removed_cgroups.at(1).path == "/pods/pod");
        names->sweep({app[0].id}, epoch);
    }
    CHECK(cut().removed_cgroups.empty());
    names->mention(app[0].id);
    CHECK(*cut().removed_cgroups.at(1).path == "/pods/pod");
    names->sweep({}, epoch);
    CHECK(log.empty());
    CHECK(path_of(root) == "/");
}

TEST_CASE_METHOD(FakeCgroups, "the log of removals never fills, even if nothing is committed") {
    std::size_t told = 0;
    while (last_id < 10UL * CPC_REMOVAL_LOG) {
        remove(make(root, "job"));
        if (last_id % 4096 == 0) {
            told += cut().removed_cgroups.size();
            names->sweep({}, 0);
        }
    }
    CHECK((told == last_id - 1 && shared.removals_unlogged == 0));
}

TEST_CASE_METHOD(FakeCgroups, "a name that a full log has lost is below the nearest known ancestor") {
    const Lineage pod = make(make(root, "pods"), "pod");
    const Lineage app = make(pod, "app");
    while (log.size() < CPC_REMOVAL_LOG) {
        remove(make(root, "flood"));
    }
    remove(app);
    remove(pod);
    CHECK(path_of(app) == "/pods/(other)");
    CHECK(cut().removals_missed);
    CHECK(!cut().removals_missed);
}

TEST_CASE_METHOD(FakeCgroups, "a path is whole at any depth, and else below an ancestor") {
    Lineage leaf = root;
    std::string path;
    for (int level = 0; level < 20'000; ++level) {
        leaf = make(leaf, "abc");
        path += "/abc";
    }
    CHECK(path_of(leaf) == path);
    CHECK(path_of(leaf, path.size() - 1) == path.substr(0, 4084) + "/(other)");
}

}  // namespace cpc
