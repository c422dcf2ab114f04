// Dimensions are the keys by which work can be grouped and filtered. dimensions.cpp has their one table, and
// CONTRIBUTING.md shows how to add one.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "model/work.hpp"

namespace cpc {

/// monostate is null.
using FieldValue = std::variant<std::monostate, bool, std::int64_t, std::string>;

/// A string as it is, and a number in decimal. Empty for null.
std::optional<std::string> text_of(FieldValue value);

enum class FieldType {
    number,
    uid,
    flag,
    text,
    task_name,  ///< text that the kernel cuts to `longest_name` bytes
    path,       ///< text that Query::depth cuts
    path_name,  ///< text that is made from the path, after Query::depth has cut that
    workload,   ///< a label or a WorkloadKey: text that some work lacks, and that a fold can lose
};

/// The spelling in the varlink interface, where all kinds of text are "text".
std::string_view name_of(FieldType type);

/// Where an answer's counts come from.
enum class Origin { live, history, fleet };

/// A member of an answer's rows.
struct Field {
    struct Read : std::function<FieldValue(const Work&)> {
        /// There is no default constructor, so a field without its function does not compile.
        template <std::invocable<const Work&> Function>
        Read(Function read) : std::function<FieldValue(const Work&)>(std::move(read)) {}
    };

    std::string name;
    /// `read` is called only for work that has at least this detail.
    Detail detail;
    Read read;
    FieldType type = FieldType::text;
    /// Set if only answers of this origin have the field.
    std::optional<Origin> only;
};

struct Dimension {
    /// Counts are kept for each task and for each core, but not for each task on each core. So keys and
    /// filters of cores do not mix with the others. Only a fleet has hosts.
    enum class Subject { tasks, cores, hosts };

    /// Has the dimension's name, the detail that it needs, and the function that gives some work's key. That
    /// function may read only the members of Work that belong to exactly that detail.
    Field key;
    Subject subject = Subject::tasks;
    /// The fields that a row has, the most telling first. The default is the key.
    std::vector<Field> fields = {key};
    /// A filter's pattern must match one of these. The default is the key.
    std::vector<Field> matched = {key};

    /// Work with the same key makes separate rows if this field differs.
    std::optional<Field> qualifier;
    /// False if ClickHouse lacks what the key needs, although it has that detail.
    bool shipped = true;

    const std::string& name() const { return key.name; }
    bool offered_by(Origin origin) const;
    /// Whether a fold has taken the key from the work. Folded users keep their cgroups and commands.
    bool is_lost(const Work& work) const;
};

/// Shared, because the dimension of a label is made for the query that names it.
using SharedDimension = std::shared_ptr<const Dimension>;

/// All but the labels.
const std::vector<SharedDimension>& dimensions();

/// One of `dimensions`, or label:NAME. Throws Error, with the names that exist.
SharedDimension dimension_named(std::string_view name);

}  // namespace cpc
