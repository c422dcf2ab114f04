#pragma once

#include <optional>
#include <string>

#include "querying/top/screen.hpp"

namespace cpc::client::top {

/// The interactive screen: what each key does, and what is then drawn.
class Browser {
public:
    Browser(Feed& feed, Endpoint endpoint, Settings settings)
        : feed_(feed), endpoint_(std::move(endpoint)), settings_(std::move(settings)) {}

    /// False for a key that quits.
    bool press(int key);
    /// True if there is something new to draw.
    bool update();
    Screen draw(std::size_t width, std::size_t height);

private:
    enum class Prompt { none, search, interval, help, causes };

    const Picture& picture() const { return frozen_ ? *frozen_ : feed_.picture(); }
    void on_prompt_key(int key);
    bool on_move_key(int key);
    void on_command_key(int key);
    void show_view(std::size_t view);
    void enter_line();
    void open_causes();
    void shift_sort(int by);
    void expand(int key);
    Row draw_sparkline(const Line& line, std::size_t width);
    Row draw_keys(std::size_t width) const;

    Feed& feed_;
    Endpoint endpoint_;
    Settings settings_;
    std::optional<Picture> frozen_;
    Prompt prompt_ = Prompt::none;
    std::string typed_;
    std::string message_;
    std::vector<std::string> causes_;
    /// The selected line's key, so that the selection survives a re-sort. If empty, the first line.
    std::string selected_key_;
    std::size_t selected_ = 0;
    std::size_t first_ = 0;
    std::size_t page_ = 1;
};

}  // namespace cpc::client::top
