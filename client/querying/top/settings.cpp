#include "querying/top/settings.hpp"

namespace cpc::client::top {

Grouping Settings::keys_for(std::string_view first) const {
    std::string keys(first);
    if (first == "thread" || first == "process") {
        for (const View& other : views) {
            keys += other.by != "thread" && other.by != "core" ? ',' + other.by : "";
        }
    }
    // Names of containers are unique only in a pod.
    keys += first == "container" ? ",pod" : "";
    keys += first == "user" ? ",uid-space" : "";
    return Grouping(keys);
}

}  // namespace cpc::client::top
