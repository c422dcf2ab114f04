#pragma once

#include <cstdlib>
#include <ctime>

namespace cpc::test {

/// As a rule, so that no zone files are needed.
inline constexpr const char* los_angeles = "PST8PDT,M3.2.0,M11.1.0";

/// Sets the process's zone while it lives, and UTC afterwards.
struct TimeZone {
    explicit TimeZone(const char* zone) { set(zone); }
    ~TimeZone() { set("UTC0"); }

    static void set(const char* zone) {
        setenv("TZ", zone, 1);
        tzset();
    }
};

}  // namespace cpc::test
