#include "model/count_list.hpp"

#include <array>
#include <catch2/catch.hpp>
#include <random>
#include <vector>

namespace cpc::test {
namespace {

struct ListAndVector {
    CountList list;
    std::vector<Count> vector;

    void lengthen(std::size_t size) { vector.resize(std::max(vector.size(), size)); }

    std::vector<Count> padded() const {
        std::vector<Count> all = vector;
        all.resize(16);
        return all;
    }
};

}  // namespace

TEST_CASE("a list of counts does as a vector of 128-bit integers does") {
    std::mt19937_64 random(1);
    const std::array<Count, 6> counts = {0, 0, 7, UINT64_MAX / 2 + 1, UINT64_MAX, Count{3} << 100};
    std::array<ListAndVector, 3> pairs;
    std::size_t carries = 0;
    for (int step = 0; step < 20'000; ++step) {
        ListAndVector& one = pairs.at(random() % pairs.size());
        ListAndVector& other = pairs.at(random() % pairs.size());
        const std::size_t index = random() % 6;
        const Count count = counts.at(random() % counts.size());
        switch (random() % 7) {
            case 0:
                one.list.set(index, count);
                one.lengthen(index + 1);
                one.vector[index] = count;
                break;
            case 1:
                one.list.add(index, count);
                one.lengthen(index + 1);
                one.vector[index] += count;
                break;
            case 2:
                one.list += other.list;
                one.lengthen(other.vector.size());
                for (std::size_t each = 0; each < other.vector.size(); ++each) {
                    const bool fitted = std::max(one.vector[each], other.vector[each]) <= UINT64_MAX;
                    one.vector[each] += other.vector[each];
                    carries += fitted && one.vector[each] > UINT64_MAX ? 1 : 0;
                }
                break;
            case 3:
                one.list.resize(index);
                one.vector.resize(index);
                break;
            case 4:
                one.list.clear();
                one.vector.clear();
                break;
            case 5:
                one = other;
                break;
            default:
                one = ListAndVector(other);
        }
        REQUIRE(one.list.size() == one.vector.size());
        for (std::size_t each = 0; each < 16; ++each) {
            REQUIRE((one.list[each] == one.padded()[each]));
        }
        REQUIRE((one.list == other.list) == (one.padded() == other.padded()));
        REQUIRE(one.list.zero() == (one.padded() == ListAndVector().padded()));
    }
    CHECK(carries > 10);
}

}  // namespace cpc::test
