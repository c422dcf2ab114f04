test('base',
  executable('test-base', 'base_test.cpp', 'calendar_test.cpp', 'toml_test.cpp',
    dependencies: [catch2, toml_file],
    override_options: unoptimized,
  ),
  suite: 'unit',
)
