#include <algorithm>
#include <functional>

#include "bind/objects.hpp"

using namespace cpc;
using namespace cpc::bind;

namespace {

bool check_not_null(cpc_t* cpc, const char* function, const void* argument) {
    return argument != nullptr || report(cpc, function, null_argument) == 0;
}

bool has_index(cpc_t* cpc, const char* function, const cpc_buf* buf, int index) {
    constexpr Fault missing{EINVAL, "cannot use the buffer: it has no count with that index (EINVAL)."};
    return check_not_null(cpc, function, buf) &&
           (static_cast<std::size_t>(index) < buf->size || report(cpc, function, missing) == 0);
}

bool match(cpc_t* cpc, const char* function, const cpc_buf* first, const cpc_buf* second) {
    constexpr Fault wrong_size{EINVAL, "cannot combine the buffers: their sizes differ (EINVAL)."};
    return check_not_null(cpc, function, first) && check_not_null(cpc, function, second) &&
           (first->size == second->size || report(cpc, function, wrong_size) == 0);
}

template <class Operation>
void combine(cpc_t* cpc, const char* function, cpc_buf* dest, const cpc_buf* a, const cpc_buf* b,
             Operation operation) {
    if (match(cpc, function, dest, a) && match(cpc, function, dest, b)) {
        dest->reading.time_ns = std::max(a->reading.time_ns, b->reading.time_ns);
        dest->reading.ticks = operation(a->reading.ticks, b->reading.ticks);
        for (std::size_t i = 0; i < dest->size; ++i) {
            dest->reading.counts[i] = operation(a->reading.counts[i], b->reading.counts[i]);
        }
    }
}

}  // namespace

cpc_buf_t* cpc_buf_create(cpc_t* cpc, cpc_set_t* set) {
    cpc_buf_t* made = nullptr;
    guarded(cpc, __func__, [&] {
        const auto lock = lock_library();
        made = adopt(cpc->buffers, std::make_unique<cpc_buf>(cpc_buf{owned_set(cpc, set).requests.size()}));
    });
    return made;
}

int cpc_buf_destroy(cpc_t* cpc, cpc_buf_t* buf) {
    return guarded(cpc, __func__, [&] {
        const auto lock = lock_library();
        if (cpc->buffers.erase(buf) == 0) {
            throw Error("destroy the buffer", "it is not one of this handle's", EINVAL);
        }
    });
}

int cpc_buf_get(cpc_t* cpc, cpc_buf_t* buf, int index, uint64_t* value) {
    if (!has_index(cpc, __func__, buf, index) || !check_not_null(cpc, __func__, value)) {
        return -1;
    }
    *value = buf->reading.counts[index];
    return 0;
}

int cpc_buf_set(cpc_t* cpc, cpc_buf_t* buf, int index, uint64_t value) {
    if (!has_index(cpc, __func__, buf, index)) {
        return -1;
    }
    buf->reading.counts[index] = value;
    return 0;
}

hrtime_t cpc_buf_hrtime(cpc_t* cpc, cpc_buf_t* buf) {
    return check_not_null(cpc, __func__, buf) ? buf->reading.time_ns : -1;
}

uint64_t cpc_buf_tick(cpc_t* cpc, cpc_buf_t* buf) {
    return check_not_null(cpc, __func__, buf) ? buf->reading.ticks : 0;
}

void cpc_buf_add(cpc_t* cpc, cpc_buf_t* dest, cpc_buf_t* a, cpc_buf_t* b) {
    combine(cpc, __func__, dest, a, b, std::plus());
}

void cpc_buf_sub(cpc_t* cpc, cpc_buf_t* dest, cpc_buf_t* a, cpc_buf_t* b) {
    combine(cpc, __func__, dest, a, b, std::minus());
}

void cpc_buf_copy(cpc_t* cpc, cpc_buf_t* dest, cpc_buf_t* src) {
    if (match(cpc, __func__, dest, src)) {
        dest->reading = src->reading;
    }
}

void cpc_buf_zero(cpc_t* cpc, cpc_buf_t* buf) {
    if (check_not_null(cpc, __func__, buf)) {
        buf->reading = {};
    }
}
