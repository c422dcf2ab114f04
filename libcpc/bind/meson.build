# The Solaris interface: <libcpc.h> and <libpctx.h>.
bind_sources = files(
  'binding_calls.cpp',
  'bound_counters.cpp',
  'buffer_calls.cpp',
  'counters.cpp',
  'failure.cpp',
  'fast_reader.cpp',
  'inheritance.cpp',
  'machine_calls.cpp',
  'pctx_calls.cpp',
  'perf_counters.cpp',
  'perf_group.cpp',
  'request.cpp',
  'served_counters.cpp',
  'set_calls.cpp',
  'thread_binding.cpp',
)
