#pragma once

#include <jni.h>

#include <exception>
#include <string>
#include <string_view>
#include <type_traits>

namespace cpc::java {

/// Becomes a CpcException. `reason` names a constant of CpcException.Reason.
struct Failure {
    const char* reason;
    std::string message;
};

void raise(JNIEnv* env, const char* reason, std::string_view message) noexcept;

/// Runs the body of a native method. A C++ exception would crash the JVM, so each becomes a Java one.
template <typename Body, typename Result = std::invoke_result_t<Body>>
Result guarded(JNIEnv* env, Body body) noexcept {
    try {
        return body();
    } catch (const Failure& failure) {
        raise(env, failure.reason, failure.message);
    } catch (const std::exception& failure) {
        raise(env, "FAILED", failure.what());
    }
    return Result();
}

/// Copies `bytes` to a new array. Null, with an exception pending, if the JVM is out of memory.
jbyteArray to_java(JNIEnv* env, std::string_view bytes) noexcept;

/// Copies a byte array. A null array gives an empty string.
std::string from_java(JNIEnv* env, jbyteArray bytes);
std::string from_java(JNIEnv* env, jobjectArray arrays, jsize index);

}  // namespace cpc::java
