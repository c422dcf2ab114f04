#include "pmu/topology.hpp"
#include "target.hpp"

void cpc::fuzz::try_input(const std::string& input) {
    const CpuSet cpus = parse_cpu_list(input);
    require(parse_cpu_list(format_cpu_list(cpus)) == cpus);
}
