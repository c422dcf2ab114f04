#include "boundary.hpp"

#include <limits>

namespace cpc::java {

void raise(JNIEnv* env, const char* reason, std::string_view message) noexcept {
    // A JNI call that fails leaves its own exception pending, which Java then sees instead.
    jclass type = env->FindClass("io/cpc/CpcException");
    jmethodID make = type != nullptr ? env->GetMethodID(type, "<init>", "(Ljava/lang/String;[B)V") : nullptr;
    jstring name = make != nullptr ? env->NewStringUTF(reason) : nullptr;
    jbyteArray bytes = name != nullptr ? to_java(env, message) : nullptr;
    jobject exception = bytes != nullptr ? env->NewObject(type, make, name, bytes) : nullptr;
    if (exception != nullptr) {
        env->Throw(static_cast<jthrowable>(exception));
    }
}

jbyteArray to_java(JNIEnv* env, std::string_view bytes) noexcept {
    if (bytes.size() > std::numeric_limits<jsize>::max()) {
        raise(env, "LIMIT", "the answer is larger than 2 GiB. Ask for fewer rows.");
        return nullptr;
    }
    const auto size = static_cast<jsize>(bytes.size());
    jbyteArray array = env->NewByteArray(size);
    if (array != nullptr) {
        env->SetByteArrayRegion(array, 0, size, reinterpret_cast<const jbyte*>(bytes.data()));
    }
    return array;
}

std::string from_java(JNIEnv* env, jbyteArray bytes) {
    if (bytes == nullptr) {
        return {};
    }
    const jsize size = env->GetArrayLength(bytes);
    std::string copy(size, '\0');
    env->GetByteArrayRegion(bytes, 0, size, reinterpret_cast<jbyte*>(copy.data()));
    return copy;
}

std::string from_java(JNIEnv* env, jobjectArray arrays, jsize index) {
    jobject member = env->GetObjectArrayElement(arrays, index);
    std::string copy = from_java(env, static_cast<jbyteArray>(member));
    env->DeleteLocalRef(member);
    return copy;
}

}  // namespace cpc::java
