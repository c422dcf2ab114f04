daemon_includes = include_directories('.')
spdlog = dependency('spdlog')

subdir('ledger')
subdir('store')
