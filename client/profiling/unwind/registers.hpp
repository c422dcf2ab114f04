// All that unwinding knows of x86-64 and arm64. Registers go by their DWARF numbers.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace cpc::client {

namespace arch {

#if defined(__x86_64__)

inline constexpr std::uint8_t frame_pointer = 6;
inline constexpr std::uint8_t stack_pointer = 7;
inline constexpr std::uint8_t program_counter = 16;
inline constexpr std::uint8_t return_address = 16;
/// The callee-saved registers. The first two are the return address and the frame pointer.
inline constexpr std::array<std::uint8_t, 7> preserved = {16, 6, 3, 12, 13, 14, 15};
inline constexpr std::uint64_t code_address_bits = ~std::uint64_t{0};

// The order of registers in a perf sample, in pt_regs and in a signal frame. -1 is a word to skip.
inline constexpr std::uint64_t perf_mask = 0xff01ff;
inline constexpr std::array perf_order = {0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15};
inline constexpr std::array pt_regs_order = {15, 14, 13, 12, 6, 3,  11, 10, 9,  8,
                                             0,  2,  1,  4,  5, -1, 16, -1, -1, 7};
inline constexpr std::array signal_order = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16};
inline constexpr std::size_t signal_registers_offset = 40;
/// mov $15, %rax; syscall
inline constexpr std::string_view signal_return_code{"\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 9};

#elif defined(__aarch64__)

inline constexpr std::uint8_t frame_pointer = 29;
inline constexpr std::uint8_t stack_pointer = 31;
inline constexpr std::uint8_t program_counter = 32;
inline constexpr std::uint8_t return_address = 30;
inline constexpr std::array<std::uint8_t, 12> preserved = {30, 29, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28};
/// The higher bits of a return address may hold a pointer authentication code.
inline constexpr std::uint64_t code_address_bits = (std::uint64_t{1} << 48) - 1;

inline constexpr std::uint64_t perf_mask = (std::uint64_t{1} << 33) - 1;
inline constexpr std::array perf_order = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                                          17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};
inline constexpr std::array pt_regs_order = perf_order;
inline constexpr std::array signal_order = perf_order;
inline constexpr std::size_t signal_registers_offset = 312;
/// mov x8, #139; svc #0
inline constexpr std::string_view signal_return_code{"\x68\x11\x80\xd2\x01\0\0\xd4", 8};

#endif

/// Whether a call leaves its return address in a register, and not on the stack.
inline constexpr bool has_link_register = return_address != program_counter;

}  // namespace arch

struct Registers {
    std::array<std::uint64_t, arch::program_counter + 1> values{};
    std::uint64_t known = 0;

    bool has(std::uint8_t number) const { return (known >> number & 1) != 0; }
    void set(std::uint8_t number, std::uint64_t value) {
        values[number] = value;
        known |= std::uint64_t{1} << number;
    }

    /// `words` has a 64-bit value for each register in `order`.
    static Registers from(const void* words, std::span<const int> order) {
        Registers registers;
        for (std::size_t index = 0; index < order.size(); ++index) {
            std::uint64_t value = 0;
            std::memcpy(&value, static_cast<const char*>(words) + index * sizeof(value), sizeof(value));
            if (order[index] >= 0) {
                registers.set(static_cast<std::uint8_t>(order[index]), value);
            }
        }
        return registers;
    }
};

}  // namespace cpc::client
