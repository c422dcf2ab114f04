// This node's pods, from the API server. Only their metadata is asked for, since a pod's spec has command
// lines and environments.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "base/file.hpp"
#include "querying/session/session.hpp"
#include "system/http.hpp"

namespace cpc::client::kubernetes {

struct ApiSettings {
    HttpServer server;
    /// Read anew for each request, since the kubelet rotates it.
    std::optional<std::string> token_file;
    std::string node;
    /// The pods' labels that are wanted.
    std::vector<std::string> labels;
};

/// The labels that `cpc kubernetes` sets itself, and those that give other keys. No pod may choose them.
bool is_reserved_label(const std::string& key);

struct Pod {
    Labelling labelling;
    /// A static pod, whose cgroup has the uid that an annotation gives. Anyone who may create pods can write
    /// one.
    bool mirror = false;
};

/// One conversation with the API server. Every failure throws Error.
class PodApi {
public:
    using Take = std::function<void(const std::string& uid, const Pod& pod, bool deleted)>;

    PodApi(ApiSettings settings, std::function<bool()> stopped);

    /// Calls `take` for each pod.
    void list(const Take& take);
    /// Calls `take` for each change since the last list or watch, until the server ends the watch. False if
    /// the server no longer has those changes, so that only a new list helps.
    bool watch(const Take& take);

private:
    /// False for the status 410, Gone.
    bool get(HttpClient& http, const std::string& query, const char* kind,
             const std::function<void(std::string_view)>& receive);

    ApiSettings settings_;
    std::function<bool()> stopped_;
    HttpClient lists_;
    HttpClient watches_;
    std::string version_;
};

/// Lists and watches on a thread of its own, and begins again after any failure.
class PodWatch {
public:
    explicit PodWatch(const ApiSettings& settings);
    ~PodWatch() { stopped_ = true; }

    /// Readable when there are changes.
    int descriptor() const { return changed_.get(); }
    /// The pods that have changed since the last call, even if they are gone again. With `all`, every pod
    /// too.
    std::vector<Pod> take(bool all);

private:
    void run();
    void note(const std::string& uid, const Pod& pod, bool deleted);

    std::atomic<bool> stopped_ = false;
    PodApi api_;
    Descriptor changed_;
    std::mutex mutex_;
    std::map<std::string, Pod> pods_;  ///< by the API's uid
    std::vector<Pod> changes_;
    std::jthread thread_;  // last, so that it is joined first
};

}  // namespace cpc::client::kubernetes
