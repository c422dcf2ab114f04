#include "store/space.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace cpc {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;
constexpr std::int64_t row_bytes = 128;

}  // namespace

Space::Space(Database& database, std::uint64_t cap_bytes)
    : database_(database), page_bytes_(database.integer("PRAGMA page_size")) {
    constexpr std::uint64_t most = 1ULL << 42;  // max_page_count has 32 bits
    const auto cap = static_cast<std::int64_t>(cap_bytes != 0 ? std::min(cap_bytes, most) : most);
    wal_bytes_ = std::min(cap / 3, std::max(cap / 8, 32 * mebibyte));
    // The WAL's index, cpc.db-shm, takes 32 KiB for every 4,096 pages or so.
    const std::int64_t index_bytes = 32768 + wal_bytes_ / 256;
    pages_ = (cap - wal_bytes_ - index_bytes) / page_bytes_;

    const std::int64_t usual_wal = std::min(wal_bytes_ / 4, 4 * mebibyte);
    database.execute(fmt::format("PRAGMA journal_size_limit = {}; PRAGMA wal_autocheckpoint = {}", usual_wal,
                                 usual_wal / page_bytes_));
    limit_pages();
    database.limit_wal(wal_bytes_);
}

void Space::limit_pages() {
    // If the file is already larger, SQLite sets the limit to the file's size instead.
    database_.execute(fmt::format("PRAGMA max_page_count = {}", pages_));
}

Space::Outcome Space::write(Durable durable, const std::function<void()>& change) {
    // FULL makes sure that a rollup that was reported as stored survives a power cut.
    database_.execute(durable == Durable::yes ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
    for (bool emptied = false;; emptied = true) {
        database_.take_wal_refusal();
        try {
            Transaction transaction(database_, Transaction::Mode::write);
            change();
            transaction.commit();
            return Outcome::written;
        } catch (const Error& error) {
            if (error.code() != ENOSPC) {
                throw;
            }
            const WalRefusal refusal = database_.take_wal_refusal();
            if (refusal == WalRefusal::none) {
                return Outcome::database_full;
            }
            if (refusal == WalRefusal::disk) {
                throw;
            }
        }
        if (!database_.empty_wal()) {
            throw Error("write to the database",
                        "a reader's open transaction keeps its WAL at the size limit", EBUSY,
                        "End that transaction; the counts are held in memory until then.");
        }
        if (emptied) {
            return Outcome::too_large;
        }
    }
}

double Space::fullness() {
    const std::int64_t used =
        database_.integer("PRAGMA page_count") - database_.integer("PRAGMA freelist_count");
    return static_cast<double>(used) / static_cast<double>(pages_);
}

bool Space::shrink() {
    const std::int64_t size = database_.integer("PRAGMA page_count");
    const std::int64_t free = database_.integer("PRAGMA freelist_count");
    // Free pages are used again, so moving them pays only when they are many.
    if (free == 0 || (size <= pages_ && free < std::max(size / 4, mebibyte / page_bytes_))) {
        if (std::exchange(shrinking_, false)) {
            // The file gets shorter only when the WAL is moved into it.
            database_.empty_wal();
        }
        return false;
    }
    shrinking_ = true;
    const std::int64_t step = std::min<std::int64_t>(wal_bytes_ / page_bytes_ / 8, 512);
    write(Durable::no, [&] { database_.execute(fmt::format("PRAGMA incremental_vacuum({})", step)); });
    limit_pages();
    return database_.integer("PRAGMA page_count") < size;
}

std::size_t Space::capacity_rows() const {
    return pages_ * page_bytes_ / row_bytes;
}

std::size_t Space::transaction_rows() const {
    return wal_bytes_ / 4 / row_bytes;
}

}  // namespace cpc
