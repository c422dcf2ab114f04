# For the daemon and the client. It is no part of libcpc.so, which does not link fmt.
model = declare_dependency(
  link_with: static_library('cpc-model',
    'aggregator.cpp',
    'counts.cpp',
    'dimensions.cpp',
    'filter.cpp',
    'layout.cpp',
    'query.cpp',
    'top_keys.cpp',
    dependencies: [internal, fmt],
  ),
  dependencies: [internal, fmt],
)
