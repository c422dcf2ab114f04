# For the daemon and the client. It is no part of libcpc.so, which does not link fmt.
model = declare_dependency(
  link_with: static_library('cpc-model',
    'aggregator.cpp',
    'cgroup_form.cpp',
    'cgroup_name.cpp',
    'count_list.cpp',
    'counts.cpp',
    'dimensions.cpp',
    'filter.cpp',
    'labels.cpp',
    'layout.cpp',
    'query.cpp',
    'top_keys.cpp',
    'workload_keys.cpp',
    dependencies: [internal, fmt],
  ),
  dependencies: [internal, fmt],
)
