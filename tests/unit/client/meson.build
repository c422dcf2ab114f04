test('client',
  executable('test-client', 'api_test.cpp', 'fairshare_test.cpp', 'text_test.cpp', dependencies: [catch2, client], override_options: unoptimized),
  suite: 'unit',
)
test('cli', find_program('/usr/bin/python3'),
  args: ['-B', '-m', 'pytest', '-q', files('test_cli.py')],
  env: {'CPC_BUILD_DIR': meson.project_build_root()},
  depends: cpc,
  timeout: 120,
  suite: 'unit',
)
