#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/file.hpp"

namespace cpc {

/// Holds BPF maps and links by name, so that they outlive the daemon. Failures throw Error.
class BpfPins {
public:
    virtual ~BpfPins() = default;

    virtual std::vector<std::string> names() const = 0;
    virtual Descriptor open(const std::string& name) const = 0;
    virtual void keep(const std::string& name, int fd) = 0;
    virtual void drop(const std::string& name) = 0;

    /// Drops the control map first, so that no later daemon takes over a half-removed state.
    void drop_all() {
        std::vector<std::string> all = names();
        std::partition(all.begin(), all.end(), [](const std::string& name) { return name == "control"; });
        for (const std::string& name : all) {
            drop(name);
        }
    }
};

/// Pins in a folder on a bpffs, which is created and locked. Other files there are left alone.
std::unique_ptr<BpfPins> pin_folder(const std::string& path);

/// Pins in systemd's descriptor store, which lasts through a crash or a restart but not a stop. `passed` are
/// the descriptors that systemd has handed back.
std::unique_ptr<BpfPins> descriptor_store(std::map<std::string, Descriptor> passed);

}  // namespace cpc
