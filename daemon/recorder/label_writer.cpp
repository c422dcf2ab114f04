#include "recorder/label_writer.hpp"

#include <utility>

namespace cpc {

void LabelWriter::write(LabelUpdate update, Done done) {
    waiting_.append(std::move(update));
    after_waiting_.push_back(std::move(done));
    retry();
}

void LabelWriter::retry() {
    if (writing_) {
        return;
    }
    after_writing_ = std::exchange(after_waiting_, {});
    if (waiting_.empty()) {
        for (const Done& done : std::exchange(after_writing_, {})) {
            done(std::nullopt);
        }
        return;
    }
    writing_ = std::make_shared<LabelUpdate>(std::exchange(waiting_, {}));
    auto outcome = std::make_shared<std::promise<std::optional<Error>>>();
    outcome_ = outcome->get_future();
    store_.label(writing_, [this, &loop = loop_, outcome](std::optional<Error> error) {
        outcome->set_value(std::move(error));
        loop.post([this] { written(); });
    });
}

void LabelWriter::written() {
    fault_ = outcome_.get();
    const std::shared_ptr<LabelUpdate> update = std::move(writing_);
    if (fault_) {
        update->append(std::move(waiting_));
        waiting_ = std::move(*update);
    }
    for (const Done& done : std::exchange(after_writing_, {})) {
        done(fault_);
    }
    if (!after_waiting_.empty()) {
        retry();
    }
}

void LabelWriter::finish() {
    after_writing_.clear();
    after_waiting_.clear();
    if (writing_) {
        written();
    }
    retry();
    if (writing_) {
        written();
    }
    if (fault_) {
        throw Error(*fault_);
    }
}

}  // namespace cpc
