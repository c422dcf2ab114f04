# All but the commands, so that tests can link it.
client_lib = static_library('cpc-client',
  'cli/arguments.cpp',
  'cli/live.cpp',
  'cli/parser.cpp',
  'cli/shared_options.cpp',
  'cli/times.cpp',
  'doctor/calls.cpp',
  'doctor/daemon.cpp',
  'doctor/diagnosis.cpp',
  'doctor/host.cpp',
  'doctor/permissions.cpp',
  'listing/columns.cpp',
  'listing/events.cpp',
  'listing/listing.cpp',
  'listing/rows.cpp',
  'process/process_tree.cpp',
  'render/csv.cpp',
  'render/json.cpp',
  'render/output.cpp',
  'render/printable.cpp',
  'render/printer.cpp',
  'render/readable.cpp',
  'render/table.cpp',
  'session/answer.cpp',
  'session/session.cpp',
  'session/value.cpp',
  dependencies: [internal, pmu, libcpc, cli11],
)
client = declare_dependency(link_with: client_lib, include_directories: '.', dependencies: [internal, pmu, libcpc])

# Apart from main, because the manual is made from their declarations.
commands_lib = static_library('cpc-commands',
  'commands/cores.cpp',
  'commands/doctor.cpp',
  'commands/events.cpp',
  'commands/history.cpp',
  'commands/pause.cpp',
  'commands/processes.cpp',
  'commands/resume.cpp',
  'commands/run.cpp',
  'commands/status.cpp',
  'commands/threads.cpp',
  dependencies: [client],
)

# Outside /usr the loader may not look in the libdir, or not before ldconfig has run.
prefix = get_option('prefix')
bin_to_lib = run_command('realpath', '--canonicalize-missing', '--relative-to', prefix / get_option('bindir'),
  prefix / get_option('libdir'), check: true).stdout().strip()

cpc = executable('cpc', 'main.cpp',
  link_with: commands_lib,
  dependencies: [client],
  install: true,
  install_rpath: prefix == '/usr' ? '' : '$ORIGIN' / bin_to_lib,
)
