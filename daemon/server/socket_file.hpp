#pragma once

#include <string>

#include "base/file.hpp"

namespace cpc {

/// Owns the socket's path. The file exists only between `listen` and the destructor.
class SocketFile {
public:
    /// Throws Error if the path is unusable or another daemon has it. A `passed` socket is used in place of
    /// the path, and its file is left to whoever made it.
    SocketFile(std::string path, Descriptor passed);
    SocketFile(const SocketFile&) = delete;
    SocketFile& operator=(const SocketFile&) = delete;
    ~SocketFile();

    /// A listening socket that every user may connect to.
    Descriptor listen();
    const std::string& path() const { return path_; }

private:
    /// Removes a socket that a dead daemon left behind.
    void clear_path() const;

    std::string path_;
    Descriptor passed_;
    bool bound_ = false;
};

}  // namespace cpc
