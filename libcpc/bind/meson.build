# The Solaris interface: <libcpc.h> and <libpctx.h>.
bind_sources = files(
  'binding_calls.cpp',
  'buffer_calls.cpp',
  'counters.cpp',
  'failure.cpp',
  'inheritance.cpp',
  'machine_calls.cpp',
  'pctx_calls.cpp',
  'perf_counters.cpp',
  'perf_group.cpp',
  'request.cpp',
  'seat.cpp',
  'served_counters.cpp',
  'set_calls.cpp',
  'shortcut.cpp',
  'tally.cpp',
  'ticks.cpp',
)
