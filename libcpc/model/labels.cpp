#include "model/labels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"

namespace cpc {
namespace {

struct PackedLabel {
    std::string_view rank, key, value;
};

std::string_view take_until(std::string_view& text, char separator) {
    const std::string_view taken = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(taken.size() + 1, text.size()));
    return taken;
}

PackedLabel take_label(std::string_view& packed) {
    return {take_until(packed, ' '), take_until(packed, '='), take_until(packed, '\0')};
}

}  // namespace

SharedText pack_labels(const Labels& labels) {
    std::string packed;
    for (const auto& [key, label] : labels) {
        packed += fmt::format("{} {}={}", label.rank, key, label.value) + '\0';
    }
    return packed.empty() ? nullptr : std::make_shared<const std::string>(std::move(packed));
}

Labels unpack_labels(std::string_view packed) {
    Labels labels;
    while (!packed.empty()) {
        const auto [rank, key, value] = take_label(packed);
        Label& label = labels[std::string(key)] = {std::string(value)};
        std::from_chars(rank.begin(), rank.end(), label.rank);
    }
    return labels;
}

std::optional<std::string_view> find_label(std::string_view packed, std::string_view key) {
    while (!packed.empty()) {
        if (const PackedLabel label = take_label(packed); label.key == key) {
            return label.value;
        }
    }
    return std::nullopt;
}

void check_label_key(std::string_view key) {
    const auto refuse = [&](const std::string& cause) {
        throw Error("use the label key " + quote(key.substr(0, longest_label_key)), cause, EINVAL);
    };
    const auto allowed = [](char byte) {
        return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || (byte >= '0' && byte <= '9') ||
               std::string_view("-_./").find(byte) != std::string_view::npos;
    };
    if (key.empty() || key.size() > longest_label_key || !std::ranges::all_of(key, allowed)) {
        refuse(fmt::format("a key has 1 to {} ASCII letters, digits and any of - _ . /", longest_label_key));
    }
    if (key.ends_with("_hex")) {
        refuse("JSON and CSV use the ending _hex for the bytes of another field");
    }
}

void check_label_value(std::string_view key, std::string_view value) {
    const auto refuse = [&](const std::string& cause) {
        throw Error("use the value of the label " + quote(key), cause, EINVAL);
    };
    if (value.size() > longest_label_value || value.find('\0') != std::string_view::npos) {
        refuse(fmt::format("a value has at most {} bytes, and no NUL", longest_label_value));
    }
    if (value == lost_value) {
        refuse(quote(value) + " stands for work that has been folded");
    }
}

}  // namespace cpc
