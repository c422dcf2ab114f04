#include "profiling/unwind/unwinder.hpp"

namespace cpc::client {

std::optional<StackFrame> Unwinder::frame_at(AddressSpace& space, std::uint64_t address) {
    const AddressSpace::Region* region = space.region_at(address);
    if (region == nullptr) {
        return std::nullopt;
    }
    if (!region->image) {
        return StackFrame{procedures_.in_jit(space.jit_map(), address), frame_chain_rule};
    }
    Image& image = *region->image;
    const std::uint64_t inside = image.address_of(address - region->start + region->offset);
    const Site& site = cache_.at(image.id(), inside, [&] {
        const Symbol symbol = image.symbol_at(inside);
        const auto [range, rule] = image.rule_at(inside);
        const ProcedureId procedure = rule.kind == UnwindRule::signal
                                          ? procedures_.pseudo_frame("[signal]")
                                          : procedures_.in_image(region->image, symbol);
        return std::pair(range.within(symbol.range), Site{procedure, rule});
    });
    return StackFrame{.procedure = site.procedure, .rule = site.rule, .address = inside};
}

StackEnd Unwinder::unwind(AddressSpace& space, Registers registers, std::span<const std::byte> stack,
                          std::size_t max_frames, std::vector<StackFrame>& frames) {
    const StackCopy copy = {registers.values[arch::stack_pointer], stack};
    frames.clear();
    for (bool exact_address = true; frames.size() < max_frames;) {
        const std::uint64_t program_counter = registers.values[arch::program_counter];
        // Look up a return address at address - 1: it follows the call, and may be outside the procedure.
        const auto frame = frame_at(space, program_counter - (exact_address ? 0 : 1));
        if (!frame) {
            return StackEnd::broken;
        }
        frames.emplace_back(*frame).program_counter = program_counter;
        if (frame->rule.kind == UnwindRule::outermost) {
            return StackEnd::complete;
        }
        if (const Step step = step_out(frame->rule, copy, registers); step != Step::taken) {
            return step == Step::past_the_copy ? StackEnd::too_deep : StackEnd::broken;
        }
        exact_address = frame->rule.kind == UnwindRule::signal;
    }
    return StackEnd::too_deep;
}

}  // namespace cpc::client
