#include "collector/bpf_pins.hpp"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <filesystem>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "runtime/systemd.hpp"

namespace cpc {
namespace {

constexpr std::string_view prefix = "cpc-";

class PinFolder : public BpfPins {
public:
    explicit PinFolder(std::string path) : path_(std::move(path)) {
        const std::string operation = "pin in " + quote(path_);
        const char* remedy = "Give --pin-dir a folder on a bpffs, such as /sys/fs/bpf/cpc.";
        const bool made = mkdir(path_.c_str(), 0700) == 0;
        lock_ = Descriptor(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        struct statfs filesystem {};
        if (!lock_ || fstatfs(lock_.get(), &filesystem) != 0) {
            throw Error::from_errno(operation, remedy);
        }
        if (filesystem.f_type != BPF_FS_MAGIC) {
            if (made) {
                rmdir(path_.c_str());
            }
            throw Error(operation, "it is not on a BPF file system", 0, remedy);
        }
        if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) {
            throw Error(operation, "the folder is already in use", EBUSY, "Stop the cpcd that has it first.");
        }
        // A bpffs is world-writable by default, and the daemon must not trust another user's maps.
        for (const std::string& name : names()) {
            if (struct stat status{}; lstat(file(name).c_str(), &status) != 0 || status.st_uid != geteuid() ||
                                      !S_ISREG(status.st_mode)) {
                throw Error(operation, quote(file(name)) + " is not this user's pin", EPERM,
                            "Use a folder that only the daemon's user can write to.");
            }
        }
    }

    std::vector<std::string> names() const override {
        std::vector<std::string> found;
        for (const auto& entry : std::filesystem::directory_iterator(path_)) {
            if (const std::string name = entry.path().filename(); name.starts_with(prefix)) {
                found.push_back(name.substr(prefix.size()));
            }
        }
        return found;
    }

    Descriptor open(const std::string& name) const override {
        Descriptor object(bpf_obj_get(file(name).c_str()));
        if (!object) {
            throw Error::from_errno("open the pin " + quote(file(name)));
        }
        return object;
    }

    void keep(const std::string& name, int fd) override {
        if (bpf_obj_pin(fd, file(name).c_str()) != 0) {
            throw Error::from_errno("pin " + quote(file(name)));
        }
    }

    void drop(const std::string& name) override {
        if (unlink(file(name).c_str()) != 0) {
            throw Error::from_errno("remove the pin " + quote(file(name)));
        }
    }

private:
    std::string file(const std::string& name) const { return path_ + "/" + std::string(prefix) + name; }

    std::string path_;
    Descriptor lock_;
};

class DescriptorStore : public BpfPins {
public:
    explicit DescriptorStore(std::map<std::string, Descriptor> passed) : held_(std::move(passed)) {}

    std::vector<std::string> names() const override {
        std::vector<std::string> found;
        for (const auto& [name, fd] : held_) {
            found.push_back(name);
        }
        return found;
    }

    Descriptor open(const std::string& name) const override { return copy(held_.at(name).get()); }

    void keep(const std::string& name, int fd) override {
        systemd::store_descriptor(name, fd);
        held_[name] = copy(fd);
    }

    void drop(const std::string& name) override {
        systemd::remove_descriptor(name);
        held_.erase(name);
    }

private:
    static Descriptor copy(int fd) { return Descriptor(fcntl(fd, F_DUPFD_CLOEXEC, 0)); }

    std::map<std::string, Descriptor> held_;
};

}  // namespace

std::unique_ptr<BpfPins> pin_folder(const std::string& path) {
    return std::make_unique<PinFolder>(path);
}

std::unique_ptr<BpfPins> descriptor_store(std::map<std::string, Descriptor> passed) {
    return std::make_unique<DescriptorStore>(std::move(passed));
}

}  // namespace cpc
