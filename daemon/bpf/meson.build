hook_object = custom_target(input: 'hook.bpf.c', output: 'hook.bpf.o', depfile: 'hook.bpf.d', command: bpf_compile)
hook_linked = custom_target(input: hook_object, output: 'hook.o', command: bpf_link)
hook_skeleton = custom_target(input: hook_linked, output: 'hook.skel.h', capture: true,
  command: bpf_skeleton + 'cpc_hook')
