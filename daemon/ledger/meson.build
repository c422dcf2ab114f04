ledger_lib = static_library('ledger',
  'counts.cpp',
  'interval.cpp',
  'quality.cpp',
  'selection.cpp',
  include_directories: daemon_includes,
  dependencies: [internal],
)
ledger = declare_dependency(link_with: ledger_lib, include_directories: daemon_includes, dependencies: [internal])
