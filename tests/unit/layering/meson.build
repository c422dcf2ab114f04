test('layering', find_program('python3'), args: ['-B', files('layering_test.py')], suite: 'unit')

# Two classes of one name link without a word, and then share one destructor. A file that includes all of a
# program's headers does not compile if there are any.
foreach program, needs : {'daemon': [daemon, collector, libbpf, json], 'client': [client, profiling], 'libcpc': [internal, libcpc, json]}
  folders = program == 'libcpc' ? ['bind', 'query', 'self'] : ['..' / program]
  directories = []
  foreach folder : folders + ['base', 'model', 'pmu', 'wire']
    directories += meson.project_source_root() / 'libcpc' / folder
  endforeach
  static_library('headers-of-' + program,
    custom_target(output: program + '_headers.cpp', command: [find_program('include-all'), directories],
      capture: true, build_always_stale: true),
    dependencies: [needs, toml_file],
    override_options: unoptimized,
  )
endforeach
