// The names that the kubelet gives its logs. Only the listings are read, never a log:
//
//     pods/NAMESPACE_POD_UID/
//     containers/POD_NAMESPACE_CONTAINER-ID.log -> ../pods/NAMESPACE_POD_UID/CONTAINER/0.log
#pragma once

#include <filesystem>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/file.hpp"
#include "kubernetes/label_queue.hpp"

namespace cpc::client::kubernetes {

class LogFolders {
public:
    LogFolders(std::filesystem::path root, LabelQueue& labels);

    /// Follows the folders that exist, and reads them whole. Returns why each of the others cannot be read.
    std::vector<Error> scan();
    /// Readable when there are new names.
    int descriptor() const { return inotify_.get(); }
    /// Takes the new names, even those that are gone again. False if a `scan` is needed.
    bool read_new();

    /// Whether the kubelet runs a pod of that name and uid.
    bool has_pod(const std::string& space, const std::string& name, const std::string& uid) const;

private:
    enum class Folder { pods, containers };

    void add(Folder folder, const std::string& name);
    /// False if the name is not that of a pod's folder.
    bool add_pod(const std::string& folder);
    void add_container(const std::string& file);

    std::filesystem::path root_;
    LabelQueue& labels_;
    Descriptor inotify_;
    std::map<int, Folder> watched_;
    /// The pods' folders since the last scan.
    std::set<std::string> pods_;
};

}  // namespace cpc::client::kubernetes
