test('unwind',
  executable('test-unwind', 'unwind_test.cpp', dependencies: [catch2, profiling], override_options: unoptimized),
  suite: 'unit',
)
