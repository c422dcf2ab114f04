test('store',
  executable('test-store', 'file_test.cpp', 'history_test.cpp', 'retention_test.cpp', 'cap_test.cpp', 'tasks_test.cpp',
    dependencies: [catch2, store],
    cpp_args: '-DSCHEMA_PAGE="@0@"'.format(meson.project_source_root() / 'docs/schema.md'),
    override_options: unoptimized,
  ),
  suite: 'unit',
  timeout: 300,
)
