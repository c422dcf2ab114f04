executable('simulated-year', 'simulated_year.cpp', dependencies: daemon)
executable('cache-misses', 'cache_misses.cpp', dependencies: profiling)
