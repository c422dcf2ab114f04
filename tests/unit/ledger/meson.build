test('ledger',
  executable('test-ledger', 'ledger_test.cpp', 'recovery_test.cpp', dependencies: [catch2, ledger], override_options: unoptimized),
  suite: 'unit',
)
