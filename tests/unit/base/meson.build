test('base',
  executable('test-base', 'base_test.cpp', 'calendar_test.cpp',
    dependencies: [catch2, internal],
    override_options: unoptimized,
  ),
  suite: 'unit',
)
