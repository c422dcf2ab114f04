#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <variant>

#include "base/error.hpp"
#include "ledger/answer.hpp"
#include "ledger/interval.hpp"
#include "ledger/label_table.hpp"
#include "ledger/selection.hpp"
#include "ledger/wait_sums.hpp"
#include "store/retention.hpp"

namespace cpc {

struct Batch;

struct StoreOptions {
    std::filesystem::path state_dir;
    Layout layout;                     ///< of every Interval that will be appended
    std::string boot_id;               ///< thread and process keys mean something only within a boot
    std::uint64_t max_disk_bytes = 0;  ///< 0: no cap
    Retention retention;
    /// Called once for each new warning, on any thread.
    std::function<void(const std::string&)> warn;
    Meanings meanings;
    std::string node_cgroup;
};

/// When a query is given up.
struct QueryLimits {
    std::optional<Duration> time;     ///< counted from when a reader thread starts the query
    std::function<bool()> abandoned;  ///< asked on the store's threads; if true, there is no answer
};

struct StoreStatus {
    std::uint64_t bytes = 0;  ///< the database and its WAL
    std::optional<WallTime> oldest;
    std::vector<std::string> warnings;
    bool pruning = false;  ///< there may be more to prune before the next append
    /// The stored checkpoint may lack parts, until one comes that replaces it.
    bool wants_whole_checkpoint = false;
    CheckpointRoom checkpoint_room;
};

/// The database, behind threads of its own. No call but the constructor and the destructor waits for the
/// disk. Callbacks run on those threads.
class Store {
public:
    using Appended = std::function<void(std::optional<Error>)>;
    using Answered = std::function<void(std::variant<Answer, Error>)>;

    /// Creates or migrates `cpc.db`, and locks it against a second daemon. Throws Error.
    explicit Store(StoreOptions options);
    /// Finishes the appends, and abandons the queries.
    ~Store();

    /// The checkpoint that the database had when it was opened. Later calls return an empty one.
    Checkpoint take_checkpoint();

    /// Likewise its labels.
    LabelsBySubject take_labels();

    /// The id of the last rollup that had been stored by then, or 0.
    std::int64_t last_rollup_at_start() const;

    /// Stores the update after the rollups that have been appended so far, which its first values then cover.
    void label(std::shared_ptr<const LabelUpdate> update, Appended done);

    /// Stores the interval as one rollup, wholly or not at all, folded if it would not fit in max-disk.
    void append(std::shared_ptr<const Interval> interval, Appended done);

    /// Sums of rollups. The layout is that of the options, then any other event that the period has.
    void history(Selection selection, Answered done, QueryLimits limits = {});

    /// As `history`, with the causes of waits. `latest` are the period's intervals that may not be stored
    /// yet, the oldest first.
    void waits(WaitQuestion question, Selection selection, std::vector<Interval> latest, Answered done,
               QueryLimits limits = {});

    /// Adds the lifetime totals of this boot's exited threads or processes to an answer of live ones, which
    /// has the layout of the options. It leaves out the tasks whose keys are in `listed`.
    void add_exited(Selection selection, Answer live, std::unordered_set<std::uint64_t> listed, Answered done,
                    QueryLimits limits = {});

    /// The sum of the rollups that `batch` asks for, in their own layout. It fills in the rest of `batch`.
    void batch(std::shared_ptr<Batch> batch, Answered done, QueryLimits limits = {});

    const StoreOptions& options() const;
    StoreStatus status() const;

private:
    class Workers;
    std::unique_ptr<Workers> workers_;
};

}  // namespace cpc
