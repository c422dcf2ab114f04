#include "querying/top/browser.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "output/printable.hpp"
#include "output/readable.hpp"
#include "output/sparkline.hpp"
#include "querying/top/causes_page.hpp"
#include "querying/top/terminal.hpp"

namespace cpc::client::top {
namespace {

constexpr std::array<std::array<const char*, 2>, 19> help = {{
    {"1-6", "threads, processes, commands, users, cgroups, cores"},
    {"7-0, Tab", "units, containers, pods, namespaces; then jobs and vms"},
    {"Enter", "show the processes of a cgroup, pod or user; Esc goes back"},
    {"w", "why the selected row waited for a CPU"},
    {"H", "threads or processes"},
    {"Up Down PgUp PgDn", "select a row; also j, k, Home and End"},
    {"+ - Enter", "expand or collapse a process; F5, t or * for all"},
    {"< > F6", "sort by the column to the left or right"},
    {"P N I", "sort by CPU, sort by id, invert the order"},
    {"F4 \\ F3 /", "filter by name, user, id, unit or pod; Esc clears"},
    {"Z", "freeze"},
    {"d", "change the interval"},
    {"r", "rates or totals"},
    {"i", "also show the threads that slept"},
    {"Left Right", "in a replay, a step back or forward; [ and ] take ten"},
    {"q F10", "quit"},
    {"name x214", "tasks that exited in the interval, summed by command"},
    {"~  *  -", "scaled; counted for a part of the time; unknown"},
    {"MPKI CSW MIG", "cache misses per 1000 instructions, switches, migrations"},
}};

Screen draw_help() {
    Screen screen = {{{"cpc top: help", Ink::strong}}, {}};
    for (const auto& [keys, meaning] : help) {
        screen.push_back({{fitted(keys, 19), Ink::good}, {meaning}});
    }
    screen.emplace_back();
    screen.push_back({{"Press any key.", Ink::faint}});
    return screen;
}

bool among(int key, std::initializer_list<int> keys) {
    return std::find(keys.begin(), keys.end(), key) != keys.end();
}

}  // namespace

bool Browser::press(int key) {
    if (key == resized) {
        return true;
    }
    message_.clear();
    if (prompt_ != Prompt::none) {
        on_prompt_key(key);
    } else if (among(key, {'q', f10})) {
        return false;
    } else if (!on_move_key(key)) {
        on_command_key(key);
    }
    return true;
}

void Browser::on_prompt_key(int key) {
    if (key == backspace) {
        // Remove all the bytes of the last UTF-8 character.
        while (!typed_.empty() && (typed_.back() & 0xc0) == 0x80) {
            typed_.pop_back();
        }
        typed_.resize(typed_.size() - std::min<std::size_t>(typed_.size(), 1));
    } else if (key == escape) {
        typed_.clear();
    } else if (key >= ' ') {
        typed_ += static_cast<char>(key);
    }
    if (prompt_ == Prompt::search) {
        settings_.search = typed_;
    } else if (prompt_ == Prompt::interval && key == enter && !typed_.empty()) {
        try {
            settings_.interval = checked_interval(parse_duration(typed_));
        } catch (const Error& error) {
            message_ = error.what();
        }
    }
    if (prompt_ == Prompt::help || prompt_ == Prompt::causes || among(key, {enter, escape})) {
        prompt_ = Prompt::none;
    }
}

bool Browser::on_move_key(int key) {
    if (among(key, {left, right, '[', ']'})) {
        if (!feed_.step(key == left ? -1 : key == right ? 1 : key == '[' ? -10 : 10, settings_)) {
            message_ = feed_.replays() ? "History ends here." : "To look back, start with: cpc top --at 5m";
        }
        return true;
    }
    if (!among(key, {up, 'k', down, 'j', page_up, page_down, home, end})) {
        return false;
    }
    const LineTable table(picture(), settings_);
    const std::size_t stride = among(key, {home, end})            ? table.lines.size()
                               : among(key, {page_up, page_down}) ? page_
                                                                  : 1;
    selected_ =
        among(key, {up, 'k', page_up, home}) ? selected_ - std::min(selected_, stride) : selected_ + stride;
    selected_ = std::min(selected_, std::max<std::size_t>(table.lines.size(), 1) - 1);
    selected_key_ = table.lines.empty() || key == home ? "" : table.lines[selected_].key;
    return true;
}

void Browser::on_command_key(int key) {
    const std::size_t views = settings_.views.size();
    if (key >= '0' && key <= '9') {
        show_view(key == '0' ? 9 : key - '1');
    } else if (among(key, {'\t', back_tab})) {
        show_view((settings_.view + (key == '\t' ? 1 : views - 1)) % views);
    } else if (key == enter && !settings_.lists_tasks()) {
        enter_line();
    } else if (settings_.scope && (key == backspace || (key == escape && settings_.search.empty()))) {
        const Scope scope = *settings_.scope;
        show_view(scope.view);
        selected_key_ = scope.key;
    } else if (key == 'w') {
        open_causes();
    } else if (key == 'H') {
        show_view(settings_.view == 0 ? 1 : 0);
    } else if (among(key, {'+', '-', '=', enter, f5, 't', '*'})) {
        expand(key);
    } else if (among(key, {'<', ',', '>', '.', f6})) {
        shift_sort(among(key, {'<', ','}) ? -1 : 1);
    } else if (among(key, {'P', 'T', 'N'})) {
        settings_.sort = key == 'N' ? "id" : "cpu";
        settings_.reversed = false;
    } else if (key == 'I') {
        settings_.reversed = !settings_.reversed;
    } else if (among(key, {f3, f4, '/', '\\', 'd', '?', 'h', f1})) {
        prompt_ = key == 'd' ? Prompt::interval : among(key, {'?', 'h', f1}) ? Prompt::help : Prompt::search;
        typed_ = prompt_ == Prompt::search ? settings_.search : "";
    } else if (key == escape) {
        settings_.search.clear();
    } else if (key == 'Z' && !feed_.replays()) {
        frozen_ = frozen_ ? std::nullopt : std::optional(feed_.picture());
    } else if (among(key, {'r', 'i'})) {
        bool& setting = key == 'r' ? settings_.totals : settings_.sleepers;
        setting = !setting;
        frozen_.reset();
    }
}

void Browser::show_view(std::size_t view) {
    settings_.view = view;
    if (!settings_.lists_tasks()) {
        settings_.scope.reset();
    }
    selected_key_.clear();
    selected_ = 0;
    if (settings_.totals) {
        // A frozen picture has the totals of one view only.
        frozen_.reset();
    }
}

void Browser::enter_line() {
    const LineTable table(picture(), settings_);
    if (settings_.by() != "core" && selected_ < table.lines.size() && !table.lines[selected_].entry.other) {
        settings_.scope = {settings_.view, table.lines[selected_].key, table.lines[selected_].title};
        settings_.search.clear();
        show_view(1);
    }
}

void Browser::open_causes() {
    const LineTable table(picture(), settings_);
    try {
        if (selected_ < table.lines.size()) {
            causes_ = causes_page(endpoint_, feed_, table.lines[selected_], settings_.by());
            prompt_ = Prompt::causes;
        }
    } catch (const Error& error) {
        message_ = error.what();
    }
}

void Browser::shift_sort(int by) {
    const std::vector<LineField> fields = fields_of(picture().rows(settings_.by()), settings_);
    const auto sorted = std::find_if(fields.begin(), fields.end(),
                                     [&](const LineField& field) { return field.key == settings_.sort; });
    settings_.sort = fields[(sorted - fields.begin() + fields.size() + by) % fields.size()].key;
    settings_.reversed = false;
}

void Browser::expand(int key) {
    if (among(key, {f5, 't', '*'})) {
        settings_.expand_all = settings_.by() != "process" || !settings_.expand_all;
        settings_.toggled.clear();
        show_view(1);
        return;
    }
    const LineTable table(picture(), settings_);
    if (settings_.by() != "process" || selected_ >= table.lines.size() ||
        !table.lines[selected_].entry.process_id) {
        return;
    }
    selected_key_ = key_of(table.lines[selected_].entry, "process");
    const bool expanded = settings_.expand_all != settings_.toggled.contains(selected_key_);
    if ((key == enter || expanded == (key == '-')) && settings_.toggled.erase(selected_key_) == 0) {
        settings_.toggled.insert(selected_key_);
    }
}

bool Browser::update() {
    return feed_.update(settings_) && !frozen_;
}

Row Browser::draw_sparkline(const Line& line, std::size_t width) {
    constexpr std::size_t name_width = 16;
    constexpr std::size_t peak_width = std::string_view(" peak 12800.0%").size();
    const std::size_t count = width - std::min(width, name_width + peak_width + 1);
    if (count == 0) {
        return {};
    }
    Past past = feed_.past(line, settings_, count);
    const double peak = past.empty() ? 0 : std::max_element(past.begin(), past.end())->value_or(0);
    past.insert(past.begin(), count - past.size(), std::nullopt);
    return {{fitted(line.title, name_width) + " ", Ink::strong},
            {sparkline(past), Ink::bar},
            {" peak " + fixed(100 * peak, 1) + "%"}};
}

Row Browser::draw_keys(std::size_t width) const {
    if (prompt_ != Prompt::none) {
        return {{prompt_ == Prompt::search ? "Filter: " : "Interval: ", Ink::strong},
                {printable(typed_).text + "_"}};
    }
    if (!message_.empty()) {
        return {{printable(message_).text, Ink::warning}};
    }
    const auto label = [&](std::size_t view) {
        return (view < 10 ? std::to_string((view + 1) % 10) + " " : "") + settings_.views[view].name;
    };
    constexpr std::string_view ending = "Tab  ? help q quit";
    // The views come in pages, of which the one with the current view is shown.
    Row row;
    for (std::size_t view = 0, used = 0; view < settings_.views.size(); ++view) {
        if (used + label(view).size() + 1 + ending.size() > width) {
            if (view > settings_.view) {
                break;
            }
            row.clear();
            used = 0;
        }
        row.push_back({label(view), view == settings_.view ? Ink::selected : Ink::plain});
        row.push_back({" "});
        used += label(view).size() + 1;
    }
    row.push_back({std::string(ending), Ink::strong});
    return row;
}

Screen Browser::draw(std::size_t width, std::size_t height) {
    if (prompt_ == Prompt::help) {
        return draw_help();
    }
    if (prompt_ == Prompt::causes) {
        return draw_page(causes_, width, height);
    }
    const LineTable table(picture(), settings_);
    const auto followed = std::find_if(table.lines.begin(), table.lines.end(),
                                       [&](const Line& line) { return line.key == selected_key_; });
    selected_ = followed != table.lines.end()
                    ? followed - table.lines.begin()
                    : std::min(selected_, std::max<std::size_t>(table.lines.size(), 1) - 1);

    std::string mode = feed_.replays() ? "REPLAY" : frozen_ ? "FROZEN" : "";
    if (settings_.scope) {
        mode += (mode.empty() ? "in: " : " in: ") + printable(settings_.scope->title, width / 2).text;
    }
    if (!settings_.search.empty()) {
        mode += (mode.empty() ? "filter: " : " filter: ") + printable(settings_.search).text;
    }
    Screen screen = draw_header(picture(), settings_, mode, width, height / 3);
    Screen footer = draw_notes(picture(), table, width);
    footer.resize(std::min(footer.size(), height / 6));
    if (!frozen_) {
        footer.push_back(table.lines.empty() ? Row{} : draw_sparkline(table.lines[selected_], width));
    }
    footer.push_back(draw_keys(width));

    page_ = std::max<std::size_t>(height - std::min(height, screen.size() + footer.size() + 1), 1);
    first_ = std::clamp(std::min(first_, table.lines.size() - std::min(table.lines.size(), page_)),
                        selected_ - std::min(selected_, page_ - 1), selected_);
    const Screen body = draw_table(table, settings_, width, first_, page_, selected_);
    screen.insert(screen.end(), body.begin(), body.end());
    screen.resize(std::max(screen.size(), height - std::min(height, footer.size())));
    screen.insert(screen.end(), footer.begin(), footer.end());
    return screen;
}

}  // namespace cpc::client::top
