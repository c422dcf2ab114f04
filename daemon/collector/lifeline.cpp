#include "collector/lifeline.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "base/error.hpp"

namespace cpc {
namespace {

void check(bool succeeded) {
    if (!succeeded) {
        throw Error::from_errno("share the daemon's lifeline");
    }
}

}  // namespace

Lifeline::Lifeline() : file_(memfd_create("cpcd-lifeline", MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
    check(file_ && ftruncate(file_.get(), sizeof(std::uint32_t)) == 0);
    word_ = Mapping(file_.get(), sizeof(std::uint32_t), PROT_READ | PROT_WRITE, "the daemon's lifeline");
    *word_.at<std::uint32_t>() = gettid();
    check(fcntl(file_.get(), F_ADD_SEALS, F_SEAL_FUTURE_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) ==
          0);
    head_.list.next = &node_;
    node_.next = &head_.list;
    head_.futex_offset = reinterpret_cast<long>(word_.at<void>()) - reinterpret_cast<long>(&node_);
    check(syscall(SYS_set_robust_list, &head_, sizeof head_) == 0);
}

Lifeline::~Lifeline() {
    std::atomic_ref(*word_.at<std::uint32_t>()).store(0);
    syscall(SYS_set_robust_list, nullptr, sizeof head_);
}

Descriptor Lifeline::share() const {
    Descriptor copy(fcntl(file_.get(), F_DUPFD_CLOEXEC, 0));
    check(static_cast<bool>(copy));
    return copy;
}

}  // namespace cpc
