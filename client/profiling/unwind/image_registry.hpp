#pragma once

#include <sys/types.h>

#include <ctime>
#include <map>
#include <tuple>

#include "profiling/unwind/image.hpp"

namespace cpc::client {

/// An executable mapping, as the kernel describes it.
struct MappedCode {
    AddressRange range;
    std::uint64_t offset = 0;
    std::uint64_t inode = 0;
    std::uint64_t generation = 0;  ///< 0: unknown
    std::string path;
};

/// Gives all processes that map one file the same Image. A file is opened when its mapping is reported, since
/// it may soon be deleted, and closed when nothing maps it and no sample refers to it.
class ImageRegistry {
public:
    /// Null for anonymous memory, which is where a JIT compiler puts its code.
    std::shared_ptr<Image> image_of(pid_t pid, const MappedCode& code);
    void forget_unused();

private:
    Descriptor open_mapped(pid_t pid, const MappedCode& code) const;

    std::time_t began_ = std::time(nullptr);
    /// By device, inode and time of modification.
    std::map<std::tuple<dev_t, std::uint64_t, std::int64_t, std::int64_t>, std::weak_ptr<Image>> files_;
    /// The vDSO, and the files that could not be opened.
    std::map<std::string, std::weak_ptr<Image>> by_name_;
};

}  // namespace cpc::client
