test('ledger',
  executable('test-ledger', 'count_list_test.cpp', 'ledger_test.cpp', 'recovery_test.cpp', 'workloads_test.cpp',
    dependencies: [catch2, ledger],
    override_options: unoptimized,
  ),
  timeout: 300,
  suite: 'unit',
)
