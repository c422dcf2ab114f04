test('collector',
  executable('test-collector', 'cgroup_names_test.cpp', 'charging_test.cpp', 'collector_test.cpp', dependencies: [catch2, collector], override_options: unoptimized),
  suite: 'unit',
)
