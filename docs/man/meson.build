doc_dir = get_option('datadir') / 'doc/cpc'
install_subdir(meson.project_source_root() / 'docs',
  strip_directory: true, exclude_directories: 'man', install_dir: doc_dir)

# The generator links the programs' own declarations, so it runs only where they do.
if meson.is_cross_build()
  subdir_done()
endif

generator = executable('generate-manual',
  'command_pages.cpp',
  'completion.cpp',
  'daemon_pages.cpp',
  'library_page.cpp',
  'main.cpp',
  'roff.cpp',
  link_with: commands_lib,
  dependencies: [client, daemon],
)

mandir = get_option('mandir')
custom_target('manual',
  output: ['man1', 'man3', 'man5', 'man8', 'completions', 'examples'],
  command: [generator, meson.project_source_root(), '@OUTDIR@'],
  depend_files: files(
    'completion.bash.in', 'cpc.1.in', 'cpcd.8.in', 'cpcd.toml.5.in', 'cpcq.3.in', 'libcpc.3.in', 'libcpc++.3.in',
    '../../libcpc/examples/busiest.c', '../../libcpc/examples/measure.c', '../../libcpc/examples/scopes.cpp',
    '../../libcpc/include/cpc/query.h', '../../libcpc/include/libcpc.h', '../../libcpc/include/libpctx.h',
  ),
  install: true,
  install_dir: [mandir, mandir, mandir, mandir, get_option('datadir') / 'bash-completion', doc_dir],
)
