#include "profiling/unwind/image_registry.hpp"

#include <elf.h>
#include <fmt/core.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace cpc::client {
namespace {

/// Copies this process's vDSO, which is the same in every 64-bit process.
Descriptor copy_of_vdso() {
    Descriptor file(memfd_create("vdso", MFD_CLOEXEC));
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
    const bool copied = header != nullptr &&
                        write(file.get(), header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)) > 0;
    return copied ? std::move(file) : Descriptor();
}

bool is_anonymous(const MappedCode& code) {
    return code.inode == 0 || code.path.starts_with("/memfd:") || code.path.starts_with("/dev/zero") ||
           code.path.starts_with("/anon_hugepage");
}

template <class Make>
std::shared_ptr<Image> find_or_make(std::weak_ptr<Image>& kept, Make make) {
    std::shared_ptr<Image> image = kept.lock();
    if (!image) {
        kept = image = make();
    }
    return image;
}

}  // namespace

// Checks the inode, because another file at the same path would give plausible but wrong names.
Descriptor ImageRegistry::open_mapped(pid_t pid, const MappedCode& code) const {
    const std::string mapping =
        fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, code.range.start, code.range.end);
    const std::string in_process_root = fmt::format("/proc/{}/root{}", pid, code.path);
    for (const std::string& path : {in_process_root, mapping, code.path}) {
        Descriptor file = open_regular_file(path);
        struct stat status {};
        if (!file || fstat(file.get(), &status) != 0) {
            continue;
        }
        long generation = 0;
        const bool reused = code.generation != 0 && ioctl(file.get(), FS_IOC_GETVERSION, &generation) == 0 &&
                            static_cast<std::uint32_t>(generation) != code.generation;
        if (status.st_ino == code.inode && !reused) {
            return file;
        }
    }
    // overlayfs may report other inode numbers, so there any file unchanged since the start is accepted.
    Descriptor file = open_regular_file(in_process_root);
    struct statfs system {};
    struct stat status {};
    const bool unchanged = file && fstatfs(file.get(), &system) == 0 &&
                           system.f_type == OVERLAYFS_SUPER_MAGIC && fstat(file.get(), &status) == 0 &&
                           status.st_ctime < began_;
    return unchanged ? std::move(file) : Descriptor();
}

std::shared_ptr<Image> ImageRegistry::image_of(pid_t pid, const MappedCode& code) {
    if (code.path == "[vdso]" && code.range.start > UINT32_MAX) {
        return find_or_make(by_name_[code.path],
                            [&] { return std::make_shared<Image>(code.path, copy_of_vdso()); });
    }
    if (is_anonymous(code) && code.path != "[vdso]" && code.path != "[vsyscall]") {
        return nullptr;
    }
    Descriptor file = code.inode != 0 ? open_mapped(pid, code) : Descriptor();
    struct stat status {};
    const bool opened = file && fstat(file.get(), &status) == 0;
    return find_or_make(
        opened ? files_[{status.st_dev, status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec}]
               : by_name_["?" + code.path],
        [&] { return std::make_shared<Image>(code.path, std::move(file)); });
}

void ImageRegistry::forget_unused() {
    const auto unused = [](const auto& entry) { return entry.second.expired(); };
    std::erase_if(files_, unused);
    std::erase_if(by_name_, unused);
}

}  // namespace cpc::client
