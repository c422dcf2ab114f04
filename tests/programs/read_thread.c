// Usage: read_thread SOCKET CALLS [TID]
//
// Times ReadThread, of its own thread by default, and then GetTotals for the same thread.
// Prints the nanoseconds that each call took.
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "work.h"

static void time_calls(int connection, const char* call, long calls, useconds_t pause_us) {
    for (long done = 0; done < calls; ++done) {
        char reply[16384];
        usleep(pause_us);
        const uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
        require(write(connection, call, strlen(call) + 1) > 0, "calling");
        const ssize_t size = read(connection, reply, sizeof reply);
        const uint64_t length_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
        require(size > 0 && reply[size - 1] == '\0' && strstr(reply, "\"counts\"") != NULL, "the reply");
        printf("%s%lu", done == 0 ? "" : ", ", length_ns);
    }
}

int main(int argc, char** argv) {
    require(argc == 3 || argc == 4, "usage: read_thread SOCKET CALLS [TID]");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", argv[1]);
    const int connection = socket(AF_UNIX, SOCK_STREAM, 0);
    require(connect(connection, (struct sockaddr*)&address, sizeof address) == 0, argv[1]);
    const long calls = parse_number(argv[2]);
    const long tid = argc == 4 ? parse_number(argv[3]) : gettid();

    // The pauses keep both within the daemon's limits.
    char call[128];
    snprintf(call, sizeof call, "{\"method\":\"io.cpc.Counters.ReadThread\",\"parameters\":{\"tid\":%ld}}",
             tid);
    printf("{\"ReadThread\": [");
    time_calls(connection, call, calls, 200);
    snprintf(call, sizeof call,
             "{\"method\":\"io.cpc.Counters.GetTotals\",\"parameters\":{\"by\":\"thread\",\"filter\":{"
             "\"tid\":%ld}}}",
             tid);
    printf("], \"GetTotals\": [");
    time_calls(connection, call, calls / 100, 10000);
    printf("]}\n");
    return 0;
}
