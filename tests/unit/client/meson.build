test('client',
  executable('test-client', 'api_test.cpp', 'fairshare_test.cpp', 'statistics_test.cpp', 'step_axis_test.cpp', 'text_test.cpp', dependencies: [catch2, client], override_options: unoptimized),
  suite: 'unit',
)
python_tests = {'cli': []}
if get_option('b_sanitize') == 'none'
  python_tests += {'docs': executable('parse-only', 'parse_only.cpp', link_with: commands_lib, dependencies: client)}
endif
foreach name, programs : python_tests
  test(name, find_program('/usr/bin/python3'),
    args: ['-B', '-m', 'pytest', '-q', files('test_' + name + '.py')],
    env: {'CPC_BUILD_DIR': meson.project_build_root()},
    depends: [cpc, programs],
    timeout: 120,
    suite: 'unit',
  )
endforeach
