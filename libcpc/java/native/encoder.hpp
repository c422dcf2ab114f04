#pragma once

#include <cpc/query.h>

#include <string>

namespace cpc::java {

// A reply crosses to Java as one array, which Decoder.java reads, so that Java holds no answer's memory.
std::string encode(const cpcq_value* value);
std::string encode(const cpcq_answer* answer);

}  // namespace cpc::java
