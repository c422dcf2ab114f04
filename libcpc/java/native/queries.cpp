#include <cpc/query.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "boundary.hpp"
#include "encoder.hpp"
#include "io_cpc_Native.h"

namespace cpc::java {
namespace {

template <typename Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

const char* reason_for(cpcq_result result) {
    switch (result) {
        case CPCQ_E_INVALID:
            return "INVALID";
        case CPCQ_E_NO_DAEMON:
            return "NO_DAEMON";
        case CPCQ_E_PERMISSION:
            return "PERMISSION";
        case CPCQ_E_LIMIT:
            return "LIMIT";
        case CPCQ_E_CLOSED:
            return "CLOSED";
        case CPCQ_E_TIMEOUT:
            return "TIMEOUT";
        case CPCQ_E_PROTOCOL:
            return "PROTOCOL";
        default:
            return "FAILED";
    }
}

void check(cpcq_result result) {
    if (result < 0) {
        throw Failure{reason_for(result), cpcq_last_error()};
    }
}

cpcq_client* client_at(jlong address) {
    return reinterpret_cast<cpcq_client*>(address);
}

/// Query.java describes the encoding.
Owned<cpcq_query> make_query(JNIEnv* env, jbyteArray encoded) {
    const std::string words = from_java(env, encoded);
    const char* next = words.c_str();
    const auto take_word = [&] { return std::exchange(next, next + std::strlen(next) + 1); };
    cpcq_query* made = nullptr;
    check(cpcq_query_new_by(take_word(), &made));
    Owned<cpcq_query> query(made, cpcq_query_free);
    while (next < words.c_str() + words.size()) {
        const std::string_view setting = take_word();
        const char* subject = take_word();
        const char* value = take_word();
        if (setting == "where") {
            std::vector<const char*> patterns(std::stoul(value));
            std::generate(patterns.begin(), patterns.end(), take_word);
            check(cpcq_query_where(made, subject, patterns.data(), patterns.size()));
        } else {
            const auto option = static_cast<cpcq_option>(std::stoi(subject));
            check(setting == "text" ? cpcq_query_set_text(made, option, value)
                                    : cpcq_query_set_int(made, option, std::stoll(value)));
        }
    }
    return query;
}

/// Null if `call` gives no answer.
template <typename Call>
jbyteArray answer_of(JNIEnv* env, Call call) {
    return guarded(env, [&] {
        cpcq_answer* given = nullptr;
        check(call(&given));
        const Owned<cpcq_answer> answer(given, cpcq_answer_free);
        return answer ? to_java(env, encode(given)) : nullptr;
    });
}

}  // namespace
}  // namespace cpc::java

using namespace cpc::java;

jlong Java_io_cpc_Native_connect(JNIEnv* env, jclass, jbyteArray socket, jint timeout_ms) {
    return guarded(env, [&] {
        cpcq_client* client = nullptr;
        check(
            cpcq_connect(socket != nullptr ? from_java(env, socket).c_str() : nullptr, timeout_ms, &client));
        return reinterpret_cast<jlong>(client);
    });
}

// Unlike the other calls, this one may run while another thread uses the client. It only reads the client's
// descriptor, which never changes.
void Java_io_cpc_Native_hangUp(JNIEnv*, jclass, jlong client) {
    shutdown(cpcq_poll_fd(client_at(client)), SHUT_RDWR);
}

void Java_io_cpc_Native_disconnect(JNIEnv*, jclass, jlong client) {
    cpcq_disconnect(client_at(client));
}

jbyteArray Java_io_cpc_Native_status(JNIEnv* env, jclass, jlong client) {
    return guarded(env, [&] {
        cpcq_value* given = nullptr;
        check(cpcq_get_status(client_at(client), &given));
        const Owned<cpcq_value> status(given, cpcq_value_free);
        return to_java(env, encode(given));
    });
}

jbyteArray Java_io_cpc_Native_totals(JNIEnv* env, jclass, jlong client, jbyteArray query) {
    return answer_of(env, [&](cpcq_answer** answer) {
        return cpcq_get_totals(client_at(client), make_query(env, query).get(), answer);
    });
}

jbyteArray Java_io_cpc_Native_history(JNIEnv* env, jclass, jlong client, jbyteArray query) {
    return answer_of(env, [&](cpcq_answer** answer) {
        return cpcq_get_history(client_at(client), make_query(env, query).get(), answer);
    });
}

void Java_io_cpc_Native_watch(JNIEnv* env, jclass, jlong client, jbyteArray query) {
    guarded(env, [&] { check(cpcq_watch(client_at(client), make_query(env, query).get())); });
}

jbyteArray Java_io_cpc_Native_next(JNIEnv* env, jclass, jlong client, jint wait_ms) {
    return answer_of(env,
                     [&](cpcq_answer** answer) { return cpcq_next(client_at(client), wait_ms, answer); });
}
