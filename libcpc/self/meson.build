# A thread's own counts, as the daemon has them.
self_sources = files('daemon_counters.cpp', 'daemon_link.cpp', 'running_slice.cpp')
