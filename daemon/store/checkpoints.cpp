#include "store/checkpoints.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <memory>

namespace cpc {

Checkpoint read_checkpoint(Database& database) {
    const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
        libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
    Checkpoint checkpoint{.replaces = true};
    for (Statement row(database, "SELECT length, gzip FROM checkpoint ORDER BY id"); row.next();) {
        const std::string gzip = row.bytes(1);
        // The length may be damaged too, and no gzip expands more than this.
        std::string& part =
            checkpoint.parts.emplace_back(std::min(row.id<std::size_t>(0), 1032 * gzip.size()), 0);
        // Without gzip's checksum, a damaged reading would be booked as a huge gain.
        if (libdeflate_gzip_decompress(decompressor.get(), gzip.data(), gzip.size(), part.data(), part.size(),
                                       nullptr) != LIBDEFLATE_SUCCESS) {
            return {.replaces = true};
        }
    }
    return checkpoint;
}

void write_checkpoint(Database& database, const Checkpoint& change) {
    if (change.replaces) {
        Statement(database, "DELETE FROM checkpoint").run();
    }
    if (change.parts.empty()) {
        return;
    }
    const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
        libdeflate_alloc_compressor(1), libdeflate_free_compressor);
    Statement add(database, "INSERT INTO checkpoint VALUES (NULL, ?, ?)");
    for (const std::string& part : change.parts) {
        std::string gzip(libdeflate_gzip_compress_bound(compressor.get(), part.size()), 0);
        gzip.resize(
            libdeflate_gzip_compress(compressor.get(), part.data(), part.size(), gzip.data(), gzip.size()));
        add.with(part.size(), gzip).run();
    }
}

std::size_t bytes_of(const Checkpoint& change) {
    std::size_t bytes = 0;
    for (const std::string& part : change.parts) {
        bytes += part.size();
    }
    return bytes;
}

std::size_t stored_checkpoint_bytes(Database& database) {
    return static_cast<std::size_t>(database.integer("SELECT sum(length) FROM checkpoint"));
}

}  // namespace cpc
