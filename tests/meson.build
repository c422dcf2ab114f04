subdir('unit')
subdir('workloads')
subdir('scenario')
