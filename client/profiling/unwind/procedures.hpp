#pragma once

#include <map>
#include <variant>

#include "profiling/unwind/image.hpp"
#include "profiling/unwind/jit_map.hpp"

namespace cpc::client {

enum class ProcedureId : std::uint32_t {};

/// The function that a stack frame is in. Kernel and JIT code is kept by address until it is named.
struct Procedure {
    struct InImage {
        std::shared_ptr<Image> image;
        Symbol symbol;  ///< all of an image's unnamed code is one procedure
    };
    struct InJit {
        std::shared_ptr<JitMap> map;
        std::uint64_t address;
    };
    struct InKernel {
        std::uint64_t address;
    };
    /// A string is a pseudo-frame, such as a process's name or "[truncated]".
    std::variant<InImage, InJit, InKernel, std::string> what;
};

/// Gives each procedure one id.
class Procedures {
public:
    ProcedureId in_image(const std::shared_ptr<Image>& image, const Symbol& symbol) {
        const std::uint64_t start = symbol.name.empty() ? UINT64_MAX : symbol.range.start;
        return intern(code_, {image.get(), start}, [&] { return Procedure::InImage{image, symbol}; });
    }
    ProcedureId in_jit(const std::shared_ptr<JitMap>& map, std::uint64_t address) {
        return intern(code_, {map.get(), address}, [&] { return Procedure::InJit{map, address}; });
    }
    ProcedureId in_kernel(std::uint64_t address) {
        return intern(code_, {nullptr, address}, [&] { return Procedure::InKernel{address}; });
    }
    ProcedureId pseudo_frame(const std::string& text) {
        return intern(pseudo_frames_, text, [&] { return text; });
    }

    /// Indexed by ProcedureId.
    const std::vector<Procedure>& all() const { return all_; }

private:
    template <class Index, class Make>
    ProcedureId intern(Index& index, const typename Index::key_type& key, Make make) {
        const auto [place, fresh] = index.try_emplace(key, static_cast<ProcedureId>(all_.size()));
        if (fresh) {
            all_.emplace_back().what = make();
        }
        return place->second;
    }

    std::vector<Procedure> all_;
    std::map<std::pair<const void*, std::uint64_t>, ProcedureId> code_;
    std::map<std::string, ProcedureId> pseudo_frames_;
};

inline constexpr const char* unknown_name = "[unknown]";

}  // namespace cpc::client
