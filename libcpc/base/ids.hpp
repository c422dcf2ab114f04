#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace cpc {

/// A thread's or process's number in some pid namespace; 0 where it has none there.
enum class Tid : std::int32_t {};
enum class Pid : std::int32_t {};
enum class Uid : std::uint32_t {};
enum class Cpu : std::uint32_t {};

/// Identifiers of 63 bits that, unlike tids and pids, are not reused. They hold for one boot, across restarts
/// of the daemon.
enum class ThreadKey : std::uint64_t {};
enum class ProcessKey : std::uint64_t {};

/// The kernel cuts a thread's name to this many bytes.
inline constexpr std::size_t longest_name = 15;

template <class Id>
constexpr std::underlying_type_t<Id> raw(Id id) {
    return static_cast<std::underlying_type_t<Id>>(id);
}

}  // namespace cpc
