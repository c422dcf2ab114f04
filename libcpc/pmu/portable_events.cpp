#include "pmu/portable_events.hpp"

#include <linux/perf_event.h>

#include <map>

#include "base/text.hpp"

namespace cpc {
namespace {

struct Row {
    std::uint64_t config;
    const char* spellings;  ///< the usual one first
    const char* description;
};

// clang-format off
constexpr Row generic_rows[] = {
    {PERF_COUNT_HW_CPU_CYCLES, "cycles cpu-cycles PAPI_tot_cyc", "Clock cycles of the core, at its current frequency"},
    {PERF_COUNT_HW_INSTRUCTIONS, "instructions PAPI_tot_ins", "Instructions completed"},
    {PERF_COUNT_HW_CACHE_REFERENCES, "cache-references", "Cache accesses; the level depends on the CPU"},
    {PERF_COUNT_HW_CACHE_MISSES, "cache-misses", "Cache misses; the level depends on the CPU"},
    {PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "branches branch-instructions PAPI_br_ins", "Branches completed"},
    {PERF_COUNT_HW_BRANCH_MISSES, "branch-misses PAPI_br_msp", "Branches predicted wrongly"},
    {PERF_COUNT_HW_BUS_CYCLES, "bus-cycles", "Cycles of the bus clock"},
    {PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, "stalled-cycles-frontend idle-cycles-frontend", "Cycles spent waiting for instructions"},
    {PERF_COUNT_HW_STALLED_CYCLES_BACKEND, "stalled-cycles-backend idle-cycles-backend", "Cycles spent waiting for data or an execution unit"},
    {PERF_COUNT_HW_REF_CPU_CYCLES, "ref-cycles", "Clock cycles of the core, at a fixed frequency"},
};

/// PERF_COUNT_SW_CGROUP_SWITCHES, which the headers have only from Linux 5.13.
constexpr std::uint64_t cgroup_switches = 11;

constexpr Row software_rows[] = {
    {PERF_COUNT_SW_CPU_CLOCK, "cpu-clock", "Nanoseconds by the CPU's clock"},
    {PERF_COUNT_SW_TASK_CLOCK, "task-clock", "Nanoseconds by the running task's clock; cpcd always has this as cpu-time"},
    {PERF_COUNT_SW_PAGE_FAULTS, "page-faults faults", "Page faults"},
    {PERF_COUNT_SW_PAGE_FAULTS_MIN, "minor-faults", "Page faults served from memory"},
    {PERF_COUNT_SW_PAGE_FAULTS_MAJ, "major-faults", "Page faults that waited for storage"},
    {PERF_COUNT_SW_CONTEXT_SWITCHES, "context-switches cs", "Times that a thread left its CPU"},
    {PERF_COUNT_SW_CPU_MIGRATIONS, "cpu-migrations migrations", "Times that a thread moved to another CPU"},
    {PERF_COUNT_SW_ALIGNMENT_FAULTS, "alignment-faults", "Unaligned accesses that the kernel completed"},
    {PERF_COUNT_SW_EMULATION_FAULTS, "emulation-faults", "Instructions that the kernel emulated"},
    {cgroup_switches, "cgroup-switches", "Context switches to a thread of another cgroup"},
};

// perf also takes "L2" for LLC. That is left out: on most CPUs it would count level 3 under a wrong name.
constexpr Row caches[] = {
    {PERF_COUNT_HW_CACHE_L1D, "L1-dcache l1-d l1d L1-data", "Level 1 data cache"},
    {PERF_COUNT_HW_CACHE_L1I, "L1-icache l1-i l1i L1-instruction", "Level 1 instruction cache"},
    {PERF_COUNT_HW_CACHE_LL, "LLC", "Last-level cache"},
    {PERF_COUNT_HW_CACHE_DTLB, "dTLB d-tlb Data-TLB", "Data TLB"},
    {PERF_COUNT_HW_CACHE_ITLB, "iTLB i-tlb Instruction-TLB", "Instruction TLB"},
    {PERF_COUNT_HW_CACHE_BPU, "branch bpu btb bpc", "Branch predictor"},
    {PERF_COUNT_HW_CACHE_NODE, "node", "Local NUMA node"},
};

/// The first spelling goes before "-misses"; the second, like the description, stands alone.
constexpr Row operations[] = {
    {PERF_COUNT_HW_CACHE_OP_READ, "load loads read", "loads"},
    {PERF_COUNT_HW_CACHE_OP_WRITE, "store stores write", "stores"},
    {PERF_COUNT_HW_CACHE_OP_PREFETCH, "prefetch prefetches speculative-read speculative-load", "prefetches"},
};

constexpr Row results[] = {
    {PERF_COUNT_HW_CACHE_RESULT_ACCESS, "refs Reference ops access", ""},
    {PERF_COUNT_HW_CACHE_RESULT_MISS, "misses miss", " that missed"},
};

constexpr std::pair<std::string_view, const char*> papi_cache_names[] = {
    {"L1-dcache-load-misses", "PAPI_l1_dcm"},
    {"L1-icache-load-misses", "PAPI_l1_icm"},
    {"LLC-load-misses", "PAPI_l3_tcm"},
    {"dTLB-load-misses", "PAPI_tlb_dm"},
    {"iTLB-load-misses", "PAPI_tlb_im"},
};
// clang-format on

std::vector<std::string> spellings_of(const Row& row) {
    return split(row.spellings, ' ');
}

/// Instruction caches, instruction TLBs and branch predictors have no stores. Only the first has prefetches.
bool makes_sense(const Row& cache, const Row& operation) {
    if (cache.config == PERF_COUNT_HW_CACHE_L1I) {
        return operation.config != PERF_COUNT_HW_CACHE_OP_WRITE;
    }
    return operation.config == PERF_COUNT_HW_CACHE_OP_READ ||
           (cache.config != PERF_COUNT_HW_CACHE_ITLB && cache.config != PERF_COUNT_HW_CACHE_BPU);
}

/// The suffixes for `row`, such as "-loads" and "-read", and "" if `row` is the default.
std::vector<std::string> endings_of(const Row& row) {
    std::vector<std::string> endings(row.config == 0 ? 1 : 0);
    for (const std::string& spelling : spellings_of(row)) {
        endings.push_back("-" + spelling);
    }
    return endings;
}

class Table {
public:
    Table() {
        for (const Row& row : generic_rows) {
            add_row(PERF_TYPE_HARDWARE, row);
        }
        for (const Row& cache : caches) {
            for (const Row& operation : operations) {
                if (makes_sense(cache, operation)) {
                    add_cache(cache, operation, results[0]);
                    add_cache(cache, operation, results[1]);
                }
            }
        }
        for (const Row& row : software_rows) {
            add_row(PERF_TYPE_SOFTWARE, row);
        }
    }

    const std::vector<PortableEvent>& events() const { return events_; }

    const PortableEvent* find(const std::string& name) const {
        const auto found = index_.find(name);
        return found == index_.end() ? nullptr : &events_[found->second];
    }

private:
    void add(PortableEvent event) {
        index_.emplace(event.name, events_.size());
        for (const std::string& alias : event.aliases) {
            index_.emplace(alias, events_.size());
        }
        events_.push_back(std::move(event));
    }

    void add_row(std::uint32_t type, const Row& row) {
        const std::vector<std::string> names = spellings_of(row);
        add({names[0], type, row.config, row.description, {names.begin() + 1, names.end()}});
    }

    void add_cache(const Row& cache, const Row& operation, const Row& result) {
        const bool misses = result.config == PERF_COUNT_HW_CACHE_RESULT_MISS;
        PortableEvent event{
            .name = spellings_of(cache)[0] + "-" +
                    (misses ? spellings_of(operation)[0] + "-misses" : operation.description),
            .type = PERF_TYPE_HW_CACHE,
            .config = cache.config | operation.config << 8 | result.config << 16,
            .description = std::string(cache.description) + ": " + operation.description + result.description,
        };
        for (const auto& [name, papi] : papi_cache_names) {
            if (name == event.name) {
                event.aliases.emplace_back(papi);
            }
        }
        // An earlier entry stays, so "branch-misses" remains the generic event, as it does in perf.
        for (const std::string& start : spellings_of(cache)) {
            for (const std::string& middle : endings_of(operation)) {
                for (const std::string& end : endings_of(result)) {
                    index_.emplace(std::string(start).append(middle).append(end), events_.size());
                }
            }
        }
        add(std::move(event));
    }

    std::vector<PortableEvent> events_;
    std::map<std::string, std::size_t> index_;
};

const Table& table() {
    static const Table built;
    return built;
}

}  // namespace

const std::vector<PortableEvent>& portable_events() {
    return table().events();
}

const PortableEvent* find_portable_event(const std::string& name) {
    return table().find(name);
}

}  // namespace cpc
