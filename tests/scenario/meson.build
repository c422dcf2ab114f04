executable('scripted-cpcd', 'scripted_cpcd.cpp', dependencies: [daemon, json], override_options: unoptimized)
executable('own-counts', 'own_counts.cpp', link_with: workload_lib, dependencies: libcpc_static)
