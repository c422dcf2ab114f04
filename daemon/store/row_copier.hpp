#pragma once

#include <map>
#include <string>

#include "store/damaged_file.hpp"
#include "store/sqlite.hpp"

namespace cpc {

/// Copies the readable rows of a damaged file, of any version, into a new database of the latest.
class RowCopier {
public:
    RowCopier(const std::string& damaged_path, Database& database);

    /// False if any row may be missing.
    bool copy(const std::string& table);
    /// Adds the rows that the table's indexes have. They must hold all the columns that have no default.
    void copy_from_indexes(const std::string& table);

private:
    bool copy_tree(const std::string& tree, const std::string& table);

    DamagedFile from_;
    Database& database_;
    std::map<std::string, DamagedFile::Page> roots_;
};

}  // namespace cpc
