test('collector',
  executable('test-collector', 'collector_test.cpp', dependencies: [catch2, collector], override_options: unoptimized),
  suite: 'unit',
)
