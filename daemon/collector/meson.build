collector_lib = static_library('collector',
  'cgroup_names.cpp',
  'collector.cpp',
  'core_counters.cpp',
  'cores.cpp',
  'event_plan.cpp',
  'hook.cpp',
  'perf_device.cpp',
  'thread_table.cpp',
  hook_skeleton,
  dependencies: [ledger, pmu, daemon_log, dependency('libbpf', version: '>= 1.1')],
)
collector = declare_dependency(link_with: collector_lib, dependencies: [ledger, pmu])
