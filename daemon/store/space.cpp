#include "store/space.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.hpp"
#include "store/columns.hpp"

namespace cpc {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;
constexpr std::uint64_t most_bytes = 1ULL << 42;  // max_page_count has 32 bits

}  // namespace

std::int64_t size_of(const std::string& path) {
    std::error_code absent;
    const auto bytes = std::filesystem::file_size(path, absent);
    return absent ? 0 : static_cast<std::int64_t>(bytes);
}

Space::Space(Database& database, std::string file, std::uint64_t cap_bytes)
    : database_(database),
      file_(std::move(file)),
      page_bytes_(database.integer("PRAGMA page_size")),
      capped_(
          divide(static_cast<std::int64_t>(cap_bytes != 0 ? std::min(cap_bytes, most_bytes) : most_bytes))) {
    measure();
}

Space::Shares Space::divide(std::int64_t bytes) const {
    const std::int64_t wal_bytes = std::min(bytes / 3, std::max(bytes / 8, 32 * mebibyte));
    // The WAL's index, cpc.db-shm, takes 32 KiB for every 4,096 pages or so.
    const std::int64_t index_bytes = 32768 + wal_bytes / 256;
    return {(bytes - wal_bytes - index_bytes) / page_bytes_, wal_bytes};
}

void Space::measure() {
    std::error_code unknown;  // gives the largest size
    const std::uint64_t available = std::filesystem::space(file_, unknown).available;
    const std::int64_t room =
        static_cast<std::int64_t>(std::min(available, most_bytes)) + size_of(file_) + size_of(file_ + "-wal");
    const std::int64_t size = database_.integer("PRAGMA page_count");
    // The file does not give way to a full disk. Whatever filled the disk would take that room too, and so on
    // until no history was left.
    pages_ = std::min(capped_.pages, std::max({divide(room).pages, size, mebibyte / page_bytes_}));
    // A file that is over a lowered cap keeps a WAL to match, or pruning it would take thousands of steps.
    const std::int64_t wanted = size > capped_.pages
                                    ? std::max(capped_.wal_bytes, divide(size * page_bytes_).wal_bytes)
                                    : capped_.wal_bytes;
    wal_bytes_ = std::min(wanted, std::max(mebibyte, (room - std::max(pages_, size) * page_bytes_) / 8 * 7));

    const std::int64_t usual_wal = std::min(wal_bytes_ / 4, 4 * mebibyte);
    // If the file is already larger than max_page_count, SQLite sets the limit to the file's size instead.
    database_.execute(fmt::format(
        "PRAGMA journal_size_limit = {}; PRAGMA wal_autocheckpoint = {}; PRAGMA max_page_count = {}",
        usual_wal, usual_wal / page_bytes_, pages_));
    database_.limit_wal(wal_bytes_);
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
            if (refusal == WalRefusal::disk && emptied) {
                throw;
            }
        }
        if (!database_.empty_wal()) {
            throw Error("write to the database",
                        "its WAL is full, and a long query or another program's open transaction is using it",
                        EBUSY, "The counts are held in memory until that ends.");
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
    // Free pages are used again, so moving them pays only when they are many. The checkpoint alone frees some
    // megabytes whenever it is written whole.
    const bool few =
        free <
        std::max(size / 4, std::clamp(pages_ * page_bytes_ / 16, mebibyte, 16 * mebibyte) / page_bytes_);
    if (free == 0 || (size <= pages_ && (few || (disk_is_short() && size > pages_ / 2)))) {
        if (std::exchange(shrinking_, false)) {
            // The file gets shorter only when the WAL is moved into it.
            database_.empty_wal();
        }
        return false;
    }
    shrinking_ = true;
    const std::int64_t step = std::min<std::int64_t>(wal_bytes_ / page_bytes_ / 8, 1024);
    write(Durable::no, [&] { database_.execute(fmt::format("PRAGMA incremental_vacuum({})", step)); });
    measure();
    return database_.integer("PRAGMA page_count") < size;
}

std::size_t Space::capacity_rows() const {
    return static_cast<std::size_t>(pages_ * page_bytes_) / row_bytes;
}

std::size_t Space::transaction_rows() const {
    return static_cast<std::size_t>(wal_bytes_) / 4 / row_bytes;
}

std::size_t Space::step_rows() const {
    return std::min<std::size_t>(transaction_rows(), 16384);
}

}  // namespace cpc
