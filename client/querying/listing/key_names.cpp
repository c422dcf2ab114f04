#include "querying/listing/key_names.hpp"

#include "model/workload_keys.hpp"
#include "output/short_names.hpp"
#include "querying/session/row_names.hpp"

namespace cpc::client {

std::function<Cell(std::size_t row)> short_name_cells(const Table& table, const std::string& field) {
    const bool is_path = field == "cgroup";
    if (!is_path && !is_workload_key(field)) {
        return {};
    }
    const auto identity_of = [&table, field](std::size_t row) -> std::optional<std::string> {
        const auto text = table.text(row, field.c_str());
        const auto unit = field == "container" ? table.text(row, "container_in") : std::nullopt;
        return text && unit ? *text + " in " + *unit : text;
    };
    std::map<std::string, std::vector<std::string>> choices;
    for (std::size_t row = 0; row < table.rows(); ++row) {
        const auto identity = identity_of(row);
        if (identity && !choices.contains(*identity)) {
            choices[*identity] = is_path
                                     ? cgroup_names(*identity, table.text(row, "cgroup_name"), table.origin)
                                     : std::vector{without_posing(table.key_name(row, field))};
        }
    }
    const auto names = std::make_shared<std::map<std::string, std::string>>(unambiguous_names(choices));
    std::set<std::string> whole;
    for (const auto& [identity, name] : *names) {
        whole.insert(name);
    }
    const auto shortened = shortened_names(whole, table_name_columns);
    for (auto& [identity, name] : *names) {
        name = shortened.contains(name) ? shortened.at(name) : name;
    }
    return [&table, field, identity_of, names](std::size_t row) {
        const auto identity = identity_of(row);
        return identity               ? Cell{names->at(*identity)}
               : table.has_key(field) ? Cell{table.key_name(row, field)}
                                      : Cell{};
    };
}

}  // namespace cpc::client
