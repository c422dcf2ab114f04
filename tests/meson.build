subdir('unit')
subdir('workloads')
subdir('scenario')
subdir('bench')
