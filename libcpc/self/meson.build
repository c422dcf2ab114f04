# A thread's own counts, as the daemon has them.
self_sources = []
