# Plain templates, because meson's cmake module needs cmake at build time.
foreach name : ['cpc-config.cmake', 'cpc-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    configuration: {
      'VERSION': meson.project_version(),
      'LIBDIR': get_option('prefix') / get_option('libdir'),
      'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
    },
    install_dir: get_option('libdir') / 'cmake/cpc',
    install_tag: 'devel',
  )
endforeach
