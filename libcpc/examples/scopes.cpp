// Prints the CPU time that two parts of a loop take, summed over its turns.
#include <algorithm>
#include <iostream>
#include <libcpc.hpp>
#include <random>

int main() try {
    libcpc::Counters counters({"cpu-time"});
    libcpc::Counts drawing;
    libcpc::Counts sorting;

    std::vector<unsigned long> numbers(10'000);
    std::minstd_rand random;
    for (int turn = 0; turn < 20; ++turn) {
        {
            const libcpc::Scope scope(counters, drawing);
            std::generate(numbers.begin(), numbers.end(), std::ref(random));
        }
        const libcpc::Scope scope(counters, sorting);
        std::sort(numbers.begin(), numbers.end());
    }

    std::cout << "drawing: " << drawing[0] << "\nsorting: " << sorting[0] << "\nall: " << counters.sample()[0]
              << "\n";
} catch (const std::system_error& error) {
    std::cerr << error.what() << "\n";
    return 1;
}
