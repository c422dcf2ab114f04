#include "kubernetes/label_queue.hpp"

#include <cerrno>
#include <utility>

#include "base/error.hpp"
#include "model/labels.hpp"
#include "output/output.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client::kubernetes {
namespace {

/// At about 500 bytes each.
constexpr std::size_t most_waiting = 100'000;
/// A call to the daemon may have 16 KiB.
constexpr std::size_t bytes_in_a_call = 14'000;

/// At least what the labelling takes in a call.
std::size_t encoded_size(const Labelling& labelling) {
    std::size_t bytes = 64 + labelling.name.size();
    for (const auto& [key, value] : labelling.values) {
        const std::size_t plain = key.size() + value.size() + 4;
        bytes += is_utf8(value) ? key.size() + JsonWriter().string(value).take().size() + 2 : 2 * plain;
    }
    return bytes;
}

/// A subject that passes one of the daemon's limits would do so again, and is given up.
void send_or_skip(Session& session, std::span<const Labelling> subjects) {
    try {
        session.set_labels(subjects);
    } catch (const Error& error) {
        if (error.code() != E2BIG) {
            throw;
        }
        if (subjects.size() == 1) {
            tell_user(error.what());
            return;
        }
        send_or_skip(session, subjects.first(subjects.size() / 2));
        send_or_skip(session, subjects.subspan(subjects.size() / 2));
    }
}

}  // namespace

void LabelQueue::add(const Labelling& labelling) {
    if (waiting_.size() >= most_waiting) {
        if (!std::exchange(overflowed_, true)) {
            tell_user("Too many names are waiting for the daemon. Pods that end meanwhile will have none.");
        }
        return;
    }
    for (const auto& [key, value] : labelling.values) {
        try {
            check_label_value(key, value);
            waiting_[{labelling.kind, labelling.name}][key] = value;
        } catch (const Error& error) {
            tell_user(error.within(labelling.name).what());
        }
    }
}

void LabelQueue::send() {
    Session session(daemon_);
    // Even with nothing to send, the call shows whether this user may.
    do {
        std::vector<Labelling> subjects;
        std::size_t bytes = 0;
        auto next = waiting_.begin();
        for (; next != waiting_.end(); ++next) {
            Labelling labelling = {next->first.first, next->first.second, next->second};
            bytes += encoded_size(labelling);
            if (bytes > bytes_in_a_call && !subjects.empty()) {
                break;
            }
            subjects.push_back(std::move(labelling));
        }
        send_or_skip(session, subjects);
        waiting_.erase(waiting_.begin(), next);
    } while (!waiting_.empty());
    overflowed_ = false;
}

}  // namespace cpc::client::kubernetes
