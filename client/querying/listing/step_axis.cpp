#include "querying/listing/step_axis.hpp"

#include <algorithm>

namespace cpc::client {

using namespace std::chrono_literals;

StepAxis::StepAxis(std::vector<Span> known, Duration step) : step_(step) {
    std::ranges::sort(known, {}, &Span::start);
    known_.push_back({0, known.empty() ? Span{WallTime(), WallTime(step)} : known.front()});
    for (const Span& span : known) {
        if (const Known last = known_.back(); span.start > last.span.start) {
            const Duration between = span.start - last.span.end;
            const std::int64_t skipped =
                between > 0ns ? std::max<std::int64_t>((between + step / 2) / step, 1) : 0;
            known_.push_back({last.number + 1 + skipped, span});
        }
    }
}

std::int64_t StepAxis::number_at(WallTime end) const {
    const auto next =
        std::ranges::lower_bound(known_, end, {}, [](const Known& each) { return each.span.start; });
    if (next == known_.begin()) {
        return -1 - (next->span.start - end) / step_;
    }
    const Known& last = *std::prev(next);
    const std::int64_t number =
        last.number + (end > last.span.end ? 1 + (end - 1ns - last.span.end) / step_ : 0);
    return next != known_.end() ? std::min(number, next->number - 1) : number;
}

Span StepAxis::span_of(std::int64_t number) const {
    const auto start_of = [this](std::int64_t wanted) {
        const auto next = std::ranges::lower_bound(known_, wanted, {}, &Known::number);
        if (next == known_.begin() || (next != known_.end() && next->number == wanted)) {
            return next->span.start - (next->number - wanted) * step_;
        }
        return std::prev(next)->span.end + (wanted - std::prev(next)->number - 1) * step_;
    };
    return {start_of(number), start_of(number + 1)};
}

std::vector<Span> steps_in(const Table& table) {
    std::vector<Span> steps;
    for (std::size_t row = 0; row < table.rows(); ++row) {
        if (const Span step = table.head(row).step.value();
            steps.empty() || step.start != steps.back().start) {
            steps.push_back(step);
        }
    }
    return steps;
}

}  // namespace cpc::client
