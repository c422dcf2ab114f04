ledger_lib = static_library('ledger',
  'books.cpp',
  'counts.cpp',
  'descendants.cpp',
  'interval.cpp',
  'ledger.cpp',
  'listing.cpp',
  'quality.cpp',
  'selection.cpp',
  'workloads.cpp',
  include_directories: daemon_includes,
  dependencies: [internal],
)
ledger = declare_dependency(link_with: ledger_lib, include_directories: daemon_includes, dependencies: [internal])
