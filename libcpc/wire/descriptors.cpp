#include "wire/descriptors.hpp"

#include <sys/socket.h>

#include <array>
#include <cstddef>

namespace cpc {
namespace {

/// A cmsghdr with its data.
struct Rights {
    std::size_t length;
    int level;
    int type;
    std::array<int, 2> descriptors;
};
static_assert(offsetof(Rights, descriptors) == CMSG_LEN(0) && sizeof(Rights) == CMSG_SPACE(2 * sizeof(int)));

}  // namespace

ssize_t send_with_descriptors(int socket, std::string_view bytes,
                              const std::vector<Descriptor>& descriptors) {
    Rights rights{CMSG_LEN(descriptors.size() * sizeof(int)), SOL_SOCKET, SCM_RIGHTS, {}};
    for (std::size_t index = 0; index < descriptors.size(); ++index) {
        rights.descriptors.at(index) = descriptors[index].get();
    }
    iovec data{const_cast<char*>(bytes.data()), bytes.size()};
    const msghdr message{
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights};
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

ssize_t receive_with_descriptors(int socket, std::span<char> bytes, std::vector<Descriptor>& descriptors) {
    Rights rights{};
    iovec data{bytes.data(), bytes.size()};
    msghdr message{
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights};
    const ssize_t received = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (received > 0 && rights.level == SOL_SOCKET && rights.type == SCM_RIGHTS) {
        descriptors.clear();
        for (std::size_t index = 0; CMSG_LEN(index * sizeof(int)) < rights.length; ++index) {
            descriptors.emplace_back(rights.descriptors.at(index));
        }
    }
    return received;
}

}  // namespace cpc
