test('store',
  executable('test-store', 'file_test.cpp', 'history_test.cpp', 'retention_test.cpp', 'cap_test.cpp', 'tasks_test.cpp',
    'damage_test.cpp',
    'property_test.cpp',
    'wide_rows_test.cpp',
    dependencies: [catch2, store],
    cpp_args: '-DSCHEMA_PAGE="@0@"'.format(meson.project_source_root() / 'docs/schema.md'),
    override_options: unoptimized,
  ),
  # Under a sanitizer these would take many minutes, for code that the others run too.
  args: get_option('b_sanitize') == 'none' ? [] : ['~[bulk]'],
  suite: 'unit',
  timeout: 300,
)
