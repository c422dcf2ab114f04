test('govern',
  executable('test-govern', 'files_test.cpp', 'law_test.cpp',
    dependencies: [catch2, client],
    override_options: unoptimized,
  ),
  suite: 'unit',
)
