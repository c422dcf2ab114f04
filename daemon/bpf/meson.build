clang = find_program('clang', native: true)
bpftool = find_program('bpftool', dirs: ['/usr/sbin'], native: true)
# The hook uses only the kernel's plain integer types, so the build machine's headers suit any target.
multiarch = run_command(clang, '-print-multiarch', check: true).stdout().strip()

hook_object = custom_target('hook.bpf.o',
  input: 'hook.bpf.c',
  output: 'hook.bpf.o',
  depfile: 'hook.bpf.d',
  command: [
    clang, '-target', 'bpf', '-mcpu=v2', '-O2', '-g', '-std=gnu11', '-Wall', '-Wextra', '-Werror',
    '-fno-strict-aliasing', '-fdebug-prefix-map=' + meson.project_build_root() + '=.',
    '-idirafter', '/usr/include' / multiarch, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
  ],
)
# Linking drops the DWARF and keeps the BTF.
hook_linked = custom_target('hook.o',
  input: hook_object,
  output: 'hook.o',
  command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'],
)
hook_skeleton = custom_target('hook.skel.h',
  input: hook_linked,
  output: 'hook.skel.h',
  capture: true,
  command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', 'cpc_hook'],
)
