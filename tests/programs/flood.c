// Usage: flood MILLISECONDS GAP_NS BURST
//
// Sends UDP packets to a socket of its own on loopback, BURST at once every GAP_NS at most, and prints how
// many arrived in a second. Run it in a private network namespace.
#include <netinet/in.h>
#include <netinet/udp.h>
#include <stdio.h>
#include <sys/socket.h>

#include "work.h"

int main(int argc, char** argv) {
    require(argc == 4, "usage");
    const uint64_t length_ns = (uint64_t)parse_number(argv[1]) * 1000000;
    const uint64_t gap_ns = (uint64_t)parse_number(argv[2]);
    const int receiver = socket(AF_INET, SOCK_DGRAM, 0);
    const int sender = socket(AF_INET, SOCK_DGRAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    require(bind(receiver, (struct sockaddr*)&address, size) == 0, "bind");
    require(getsockname(receiver, (struct sockaddr*)&address, &size) == 0, "getsockname");
    require(connect(sender, (struct sockaddr*)&address, size) == 0, "connect");

    // The kernel cuts a burst into packets as it arrives.
    static char packets[65000];
    const int packet_size = 1400;
    const size_t burst_size = (size_t)parse_number(argv[3]) * packet_size;
    require(burst_size <= sizeof packets, "the burst");
    require(setsockopt(sender, SOL_UDP, UDP_SEGMENT, &packet_size, sizeof packet_size) == 0, "UDP_SEGMENT");
    long received = 0;
    const uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    for (uint64_t now_ns = start_ns, due_ns = 0; now_ns - start_ns < length_ns;
         now_ns = clock_ns(CLOCK_MONOTONIC)) {
        if (now_ns >= due_ns) {
            while (recv(receiver, packets, packet_size, MSG_DONTWAIT) > 0) {
                ++received;
            }
            send(sender, packets, burst_size, 0);
            due_ns = now_ns + gap_ns;
        }
    }
    printf("{\"per_second\": %.0f}\n", (double)received * 1e9 / (double)length_ns);
    return 0;
}
