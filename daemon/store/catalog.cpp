#include "store/catalog.hpp"

#include "base/error.hpp"

namespace cpc {
namespace {

template <class... Values>
std::int64_t find_or_add(Database& database, Statement& find, Statement& add, const Values&... values) {
    if (const auto id = find.with(values...).first()) {
        return *id;
    }
    add.with(values...).run();
    return database.last_id();
}

void seek(Statement& select, const std::string& table, std::int64_t id) {
    if (!select.with(id).next()) {
        throw Error("read the database", table + " " + std::to_string(id) + " is missing", damaged);
    }
}

}  // namespace

std::map<std::int64_t, Layout> read_layouts(Database& database) {
    std::map<std::int64_t, Layout> layouts;
    for (Statement row(database, "SELECT layout, name FROM event ORDER BY layout, position"); row.next();) {
        layouts[row.integer(0)].push_back(row.bytes(1));
    }
    return layouts;
}

Interner::Interner(Database& database)
    : database_(database),
      find_label_(database, "SELECT id FROM string WHERE bytes = ?"),
      add_label_(database, "INSERT INTO string VALUES (NULL, ?)"),
      find_workload_(database,
                     "SELECT id FROM workload WHERE (uid, restricted, cgroup, command) = (?, ?, ?, ?)"),
      add_workload_(database, "INSERT INTO workload VALUES (NULL, ?, ?, ?, ?)") {}

std::int64_t Interner::boot(const std::string& uuid) {
    Statement find(database_, "SELECT id FROM boot WHERE uuid = CAST(? AS TEXT)");
    Statement add(database_, "INSERT INTO boot (uuid) VALUES (CAST(? AS TEXT))");
    return find_or_add(database_, find, add, uuid);
}

std::int64_t Interner::layout(const Layout& events) {
    std::int64_t last = 0;
    for (const auto& [id, stored] : read_layouts(database_)) {
        if (stored == events) {
            return id;
        }
        last = id;
    }
    Statement add(database_, "INSERT INTO event VALUES (?, ?, CAST(? AS TEXT))");
    for (std::size_t position = 0; position < events.size(); ++position) {
        add.with(last + 1, position, events[position]).run();
    }
    return last + 1;
}

std::int64_t Interner::label(const std::string& bytes) {
    std::int64_t& id = labels_[bytes];
    if (id == 0) {
        id = find_or_add(database_, find_label_, add_label_, bytes);
    }
    return id;
}

std::int64_t Interner::workload(const ThreadInfo& thread, const std::string& command, Detail detail) {
    const std::int64_t cgroup = detail >= Detail::cgroup ? label(*thread.cgroup) : no_label;
    const std::int64_t name = detail >= Detail::command ? label(command) : no_label;
    std::int64_t& id = workloads_[{thread.owner, cgroup, name}];
    if (id == 0) {
        id = find_or_add(database_, find_workload_, add_workload_, thread.owner.uid, thread.owner.restricted,
                         cgroup, name);
    }
    return id;
}

Catalog::Catalog(Database& database)
    : label_(database, "SELECT bytes FROM string WHERE id = ?"),
      workload_(database, "SELECT uid, restricted, cgroup, command FROM workload WHERE id = ?") {
    labels_[no_label] = std::make_shared<const std::string>();
}

const CgroupPath& Catalog::shared_label(std::int64_t id) {
    CgroupPath& bytes = labels_[id];
    if (!bytes) {
        seek(label_, "string", id);
        bytes = std::make_shared<const std::string>(label_.bytes(0));
    }
    return bytes;
}

const Workload& Catalog::workload(std::int64_t id) {
    Workload& found = workloads_[id];
    if (!found.cgroup) {
        seek(workload_, "workload", id);
        found = {{workload_.id<Uid>(0), workload_.integer(1) != 0},
                 shared_label(workload_.integer(2)),
                 label(workload_.integer(3)),
                 workload_.integer(2) == no_label   ? Detail::user
                 : workload_.integer(3) == no_label ? Detail::cgroup
                                                    : Detail::command};
    }
    return found;
}

}  // namespace cpc
