executable('scripted-cpcd', 'scripted_cpcd.cpp', dependencies: [daemon, json], override_options: unoptimized)
