events_test = executable('test-events', 'doctor_test.cpp', 'names_test.cpp', 'processor_test.cpp', 'trial_test.cpp',
  dependencies: [catch2, client],
  override_options: unoptimized,
)
test('events', events_test, suite: 'unit')
# libpfm4 reads its environment once, so a CPU that is not this one takes a process of its own.
test('events-of-other-cpus', events_test, args: '[inactive]', env: {'LIBPFM_ENCODE_INACTIVE': '1'}, suite: 'unit')
test('events-of-an-unknown-cpu', events_test, args: '[portable]', env: {'LIBPFM_FORCE_PMU': 'none'}, suite: 'unit')
if host_machine.cpu_family() == 'x86_64'
  test('events-of-skylake', events_test, args: '[skylake]', env: {'LIBPFM_FORCE_PMU': 'skl'}, suite: 'unit')
endif
