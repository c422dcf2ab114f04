# systemd looks in lib/ under /usr and /usr/local, whatever the libdir.
unit_dir = 'lib/systemd/system'

configure_file(
  input: 'cpcd.service.in',
  output: 'cpcd.service',
  configuration: {'sbindir': get_option('prefix') / get_option('sbindir')},
  install_dir: unit_dir,
)
configure_file(
  input: 'cpc-govern.service.in',
  output: 'cpc-govern.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: unit_dir,
)
install_data('cpcd.socket', install_dir: unit_dir)
install_data('cpc.sysusers', rename: 'cpc.conf', install_dir: 'lib/sysusers.d')
