#include <cpc/query.h>
#include <sys/socket.h>

#include <memory>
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

Owned<cpcq_query> make_query(JNIEnv* env, jint by, jlongArray numbers, jobjectArray texts) {
    cpcq_query* made = nullptr;
    check(cpcq_query_new(static_cast<cpcq_grouping>(by), &made));
    Owned<cpcq_query> query(made, cpcq_query_free);
    std::vector<jlong> pairs(env->GetArrayLength(numbers));
    env->GetLongArrayRegion(numbers, 0, static_cast<jsize>(pairs.size()), pairs.data());
    for (std::size_t i = 0; i + 1 < pairs.size(); i += 2) {
        check(cpcq_query_set_int(made, static_cast<cpcq_option>(pairs[i]), pairs[i + 1]));
    }
    for (jsize option = 0; option < env->GetArrayLength(texts); ++option) {
        if (const std::string text = from_java(env, texts, option); !text.empty()) {
            check(cpcq_query_set_text(made, static_cast<cpcq_option>(option), text.c_str()));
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

// The one call that runs beside another on the same client, whose descriptor never changes.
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

jbyteArray Java_io_cpc_Native_totals(JNIEnv* env, jclass, jlong client, jint by, jlongArray numbers,
                                     jobjectArray texts) {
    return answer_of(env, [&](cpcq_answer** answer) {
        return cpcq_get_totals(client_at(client), make_query(env, by, numbers, texts).get(), answer);
    });
}

jbyteArray Java_io_cpc_Native_history(JNIEnv* env, jclass, jlong client, jint by, jlongArray numbers,
                                      jobjectArray texts) {
    return answer_of(env, [&](cpcq_answer** answer) {
        return cpcq_get_history(client_at(client), make_query(env, by, numbers, texts).get(), answer);
    });
}

void Java_io_cpc_Native_watch(JNIEnv* env, jclass, jlong client, jint by, jlongArray numbers,
                              jobjectArray texts) {
    guarded(env, [&] { check(cpcq_watch(client_at(client), make_query(env, by, numbers, texts).get())); });
}

jbyteArray Java_io_cpc_Native_next(JNIEnv* env, jclass, jlong client, jint wait_ms) {
    return answer_of(env,
                     [&](cpcq_answer** answer) { return cpcq_next(client_at(client), wait_ms, answer); });
}
