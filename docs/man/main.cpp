#include <fstream>
#include <iostream>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "manual.hpp"

namespace cpc::manual {

std::string Sources::read(const std::string& path) const {
    const auto text = read_text(root_ / path);
    if (!text) {
        throw Error::from_errno("read " + quote(path));
    }
    return *text + "\n";
}

std::string Sources::fill(const std::string& name, const std::map<std::string, std::string>& parts) const {
    std::string text = read("docs/man/" + name + ".in");
    for (const auto& [key, part] : parts) {
        const std::string line = "@" + key + "@\n";
        const auto place = text.find(line);
        if (place == std::string::npos) {
            throw Error("fill in " + quote(name), "it has no place for " + key);
        }
        text.replace(place, line.size(), part);
    }
    return text;
}

namespace {

void write(const Files& files, const std::filesystem::path& output) {
    // Pages of commands that no longer exist must not be installed.
    for (const auto& [path, text] : files) {
        std::filesystem::remove_all((output / path).parent_path());
    }
    for (const auto& [path, text] : files) {
        std::filesystem::create_directories((output / path).parent_path());
        if (!(std::ofstream(output / path) << text << std::flush)) {
            throw Error::from_errno("write " + quote(path));
        }
    }
}

}  // namespace
}  // namespace cpc::manual

int main(int argc, char** argv) {
    using namespace cpc::manual;
    if (argc != 3) {
        std::cerr << "Usage: generate-manual CHECKOUT OUTPUT\n";
        return 2;
    }
    try {
        const Sources sources(argv[1]);
        for (const auto make : {command_pages, daemon_pages, library_pages, completions}) {
            write(make(sources), argv[2]);
        }
        return 0;
    } catch (const std::exception& error) {
        std::cerr << "generate-manual: " << error.what() << "\n";
        return 1;
    }
}
