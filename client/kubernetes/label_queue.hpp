#pragma once

#include <map>

#include "querying/session/session.hpp"

namespace cpc::client::kubernetes {

/// The labels that the daemon has yet to take, as while it restarts.
class LabelQueue {
public:
    explicit LabelQueue(Endpoint daemon) : daemon_(std::move(daemon)) {}

    /// A value that the daemon would refuse is left out, with a message, so that it holds up no other.
    void add(const Labelling& labelling);
    /// Throws Error, and then keeps what was not sent.
    void send();
    bool empty() const { return waiting_.empty(); }

private:
    Endpoint daemon_;
    std::map<std::pair<cpcq_subject, std::string>, std::map<std::string, std::string>> waiting_;
    bool overflowed_ = false;
};

}  // namespace cpc::client::kubernetes
