#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <unordered_map>

#include "ledger/interval.hpp"
#include "store/sqlite.hpp"

namespace cpc {

/// In a workload, it stands for all cgroups or commands that were folded. It reads as empty.
inline constexpr std::int64_t no_label = 0;

/// Every stored layout, by its id.
std::map<std::int64_t, Layout> read_layouts(Database& database);

/// Gives ids to what many rows share. It remembers them, so it must not outlive its transaction.
class Interner {
public:
    explicit Interner(Database& database);

    std::int64_t boot(const std::string& uuid);
    std::int64_t layout(const Layout& events);
    std::int64_t label(const std::string& bytes);
    std::int64_t workload(const ThreadInfo& thread, const std::string& command,
                          Detail detail = Detail::command);

private:
    Database& database_;
    Statement find_label_;
    Statement add_label_;
    Statement find_workload_;
    Statement add_workload_;
    std::unordered_map<std::string, std::int64_t> labels_;
    std::map<std::tuple<Owner, std::int64_t, std::int64_t>, std::int64_t> workloads_;
};

struct Workload {
    Owner owner;
    CgroupPath cgroup;
    std::string command;
    Detail detail = Detail::command;
};

/// Turns the Interner's ids back, for the length of one query.
class Catalog {
public:
    explicit Catalog(Database& database);

    const std::string& label(std::int64_t id) { return *shared_label(id); }
    const Workload& workload(std::int64_t id);

private:
    const CgroupPath& shared_label(std::int64_t id);

    Statement label_;
    Statement workload_;
    std::unordered_map<std::int64_t, CgroupPath> labels_;
    std::unordered_map<std::int64_t, Workload> workloads_;
};

}  // namespace cpc
