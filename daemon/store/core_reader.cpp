#include "store/core_reader.hpp"

namespace cpc {
namespace {

Checksum visit_cores(Statement& rows, const Projection& projection, const CoreReader::Visit& visit) {
    Checksum checksum;
    for (Counts counts; rows.next(); counts.values.clear(), counts.marks = {}) {
        const auto cpu = rows.id<Cpu>(0);
        const bool idle = rows.integer(1) != 0;
        checksum.add(cpu, idle, projection.add(rows, 2, counts));
        visit(cpu, idle, counts);
    }
    return checksum;
}

}  // namespace

CoreReader::CoreReader(Database& database)
    : cores_(database, "SELECT cpu, idle, " + count_columns() + " FROM core_usage WHERE rollup = ?"),
      unattributed_(database,
                    "SELECT cpu, 0, " + count_columns() + " FROM unattributed_usage WHERE rollup = ?") {}

void CoreReader::cores(const Rollup& rollup, const Projection& projection, const Visit& visit) {
    rollup.verify(&Checksums::cores, visit_cores(cores_.with(rollup.id), projection, visit));
}

void CoreReader::unattributed(const Rollup& rollup, const Projection& projection, const Visit& visit) {
    rollup.verify(&Checksums::unattributed, visit_cores(unattributed_.with(rollup.id), projection, visit));
}

}  // namespace cpc
