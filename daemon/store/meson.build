sqlite = dependency('sqlite3')

migrations = custom_target('migrations',
  input: files('../../schema/sql/0001_rollups.sql', '../../schema/sql/0002_wider_rows.sql'),
  output: 'migrations.inc',
  command: [embed, '@INPUT@'],
  capture: true,
)

store_lib = static_library('store',
  'batch.cpp',
  'catalog.cpp',
  'checkpoints.cpp',
  'columns.cpp',
  'coverage.cpp',
  'exits.cpp',
  'history.cpp',
  'database_file.cpp',
  'merge.cpp',
  'name_sweep.cpp',
  'pruner.cpp',
  'schema.cpp',
  'space.cpp',
  'sqlite.cpp',
  'store.cpp',
  'stored_quality.cpp',
  'usage_reader.cpp',
  'writer.cpp',
  migrations,
  dependencies: [ledger, sqlite, threads],
)
store = declare_dependency(link_with: store_lib, dependencies: [ledger, sqlite, threads])
