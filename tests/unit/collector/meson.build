test('collector',
  executable('test-collector', 'charging_test.cpp', 'collector_test.cpp', dependencies: [catch2, collector], override_options: unoptimized),
  suite: 'unit',
)
