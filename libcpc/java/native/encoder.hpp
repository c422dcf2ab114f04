#pragma once

#include <cpc/query.h>

#include <string>

namespace cpc::java {

// A reply goes to Java as one byte array, which Decoder.java reads, so Java has no native memory to free.
std::string encode(const cpcq_value* value);
std::string encode(const cpcq_answer* answer);

}  // namespace cpc::java
