version_header = configure_file(
  output: 'cpc_version.h',
  configuration: {'CPC_VERSION': '"@0@"'.format(meson.project_version())},
)
internal_includes = include_directories('.')

# base/, pmu/ and wire/: the internals that the library, the daemon and the client share.
internal_lib = static_library('cpc-internal',
  'base/count.cpp',
  'base/error.cpp',
  'base/file.cpp',
  'base/text.cpp',
  'base/units.cpp',
  'wire/json_writer.cpp',
  include_directories: internal_includes,
  dependencies: [json],
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)
internal = declare_dependency(link_with: internal_lib, include_directories: internal_includes)
