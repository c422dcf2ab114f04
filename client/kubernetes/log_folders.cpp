#include "kubernetes/log_folders.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "base/text.hpp"
#include "model/cgroup_form.hpp"

namespace cpc::client::kubernetes {
namespace {

/// The three parts of a name. No namespace or pod has an underscore.
std::optional<std::array<std::string, 3>> three_parts(const std::string& name) {
    const std::size_t first = name.find('_');
    const std::size_t last = name.rfind('_');
    if (first == 0 || first == std::string::npos || last <= first + 1) {
        return std::nullopt;
    }
    return std::array{name.substr(0, first), name.substr(first + 1, last - first - 1), name.substr(last + 1)};
}

}  // namespace

LogFolders::LogFolders(std::filesystem::path root, LabelQueue& labels)
    : root_(std::move(root)), labels_(labels), inotify_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
    if (!inotify_) {
        throw Error::from_errno("follow the log folders", "Raise fs.inotify.max_user_instances.");
    }
}

std::vector<Error> LogFolders::scan() {
    std::vector<Error> faults;
    pods_.clear();
    for (const auto& [name, folder] : {std::pair{"pods", Folder::pods}, {"containers", Folder::containers}}) {
        const std::filesystem::path path = root_ / name;
        // The watch comes first, so that no name falls between it and the listing.
        const int watch = inotify_add_watch(inotify_.get(), path.c_str(),
                                            IN_CREATE | IN_MOVED_TO | IN_MOVE_SELF | IN_ONLYDIR);
        std::error_code fault(watch < 0 ? errno : 0, std::generic_category());
        if (!fault) {
            watched_[watch] = folder;
            for (std::filesystem::directory_iterator entry(path, fault), end; entry != end;
                 entry.increment(fault)) {
                add(folder, entry->path().filename());
            }
        }
        if (fault) {
            faults.emplace_back("read " + quote(path.string()), "", fault.value());
        }
    }
    return faults;
}

bool LogFolders::read_new() {
    bool whole = true;
    alignas(inotify_event) std::array<char, 65536> events{};
    for (ssize_t size = 0; (size = read(inotify_.get(), events.data(), events.size())) > 0;) {
        for (const char* at = events.data(); at < events.data() + size;) {
            const auto& event = *reinterpret_cast<const inotify_event*>(at);
            at += sizeof(event) + event.len;
            if (event.len != 0 && watched_.contains(event.wd)) {
                add(watched_.at(event.wd), event.name);
            } else {
                // The queue has overflowed, or a folder is gone.
                whole = false;
            }
        }
    }
    return whole;
}

bool LogFolders::has_pod(const std::string& space, const std::string& name, const std::string& uid) const {
    return pods_.contains(space + '_' + name + '_' + uid);
}

void LogFolders::add(Folder folder, const std::string& name) {
    if (folder == Folder::pods) {
        add_pod(name);
    } else {
        add_container(name);
    }
}

bool LogFolders::add_pod(const std::string& folder) {
    const auto parts = three_parts(folder);
    if (!parts || !is_pod_uid(parts->back())) {
        return false;
    }
    const auto& [space, name, uid] = *parts;
    pods_.insert(folder);
    labels_.add({CPCQ_SUBJECT_POD, uid, {{"namespace", space}, {"pod", name}}});
    return true;
}

void LogFolders::add_container(const std::string& file) {
    constexpr std::string_view suffix = ".log";
    // The link names the pod too, which helps where the folder of pods may not be read.
    std::error_code no_link;
    const std::filesystem::path target = std::filesystem::read_symlink(root_ / "containers" / file, no_link);
    const bool pod_named = add_pod(target.parent_path().parent_path().filename());

    const auto parts =
        file.ends_with(suffix) ? three_parts(file.substr(0, file.size() - suffix.size())) : std::nullopt;
    const std::size_t dash = parts ? parts->back().rfind('-') : std::string::npos;
    if (!parts || dash == std::string::npos) {
        return;
    }
    const auto& [pod, space, rest] = *parts;
    const std::string id = rest.substr(dash + 1);
    // The kubelet cuts the end off a name that is too long, and so off the id.
    if (!is_lower_hex(id) || id.size() < (file.size() == NAME_MAX ? 12 : 64)) {
        return;
    }
    Labelling container = {CPCQ_SUBJECT_CONTAINER, id, {{"container", rest.substr(0, dash)}}};
    const std::string start = space + '_' + pod + '_';
    const auto listed = pods_.lower_bound(start);
    if (!pod_named && (listed == pods_.end() || !listed->starts_with(start))) {
        container.values.insert({{"namespace", space}, {"pod", pod}});
    }
    labels_.add(container);
}

}  // namespace cpc::client::kubernetes
