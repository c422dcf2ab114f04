#include "profiling/profile/flame_graph.hpp"

#include <algorithm>
#include <array>

#include "output/html.hpp"
#include "output/printable.hpp"
#include "wire/json_writer.hpp"

namespace cpc::client {
namespace {

/// The text of flame_graph.html. HTML comments in it mark where content is inserted.
constexpr std::array flame_template = {
#include "flame_graph.inc"
};

/// The page's data, as JSON. Stacks are sorted by their frames' names. Each is an array of its samples, the
/// number of frames that it shares with the previous stack, and its remaining frames.
std::string flame_data(const NamedStacks& stacks) {
    std::vector<const NamedStacks::Stack*> sorted;
    for (const NamedStacks::Stack& stack : stacks.stacks) {
        if (stack.normalized_samples != 0) {
            sorted.push_back(&stack);
        }
    }
    std::ranges::sort(sorted, {}, &NamedStacks::Stack::frames);

    JsonWriter json;
    json.begin_object().key("unit").string(stacks.unit).key("names").begin_array();
    for (const std::string& text : stacks.texts) {
        json.string(printable(text).text);
    }
    json.end_array().key("stacks").begin_array();
    std::span<const std::uint32_t> last;
    for (const NamedStacks::Stack* stack : sorted) {
        const auto own = std::ranges::mismatch(stack->frames, last).in1;
        json.begin_array().count(stack->normalized_samples).integer(own - stack->frames.begin());
        std::for_each(own, stack->frames.end(), [&](std::uint32_t frame) { json.integer(frame); });
        json.end_array();
        last = stack->frames;
    }
    return json.end_array().end_object().take();
}

Html paragraphs(const std::vector<std::string>& lines) {
    Html html;
    for (const std::string& line : lines) {
        html += line.empty() ? Html() : element("p", line);
    }
    return html;
}

}  // namespace

std::string flame_graph(const NamedStacks& stacks, const std::vector<std::string>& heading,
                        const std::vector<std::string>& notes) {
    std::string page = flame_template[0];
    for (const auto& [marker, content] :
         {std::pair<std::string_view, Html>{"<!--heading-->", paragraphs(heading)},
          {"<!--notes-->", paragraphs(notes)},
          {"<!--data-->", flame_data(stacks)}}) {
        page.replace(page.find(marker), marker.size(), content.markup());
    }
    return page;
}

}  // namespace cpc::client
