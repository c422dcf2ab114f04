catch2 = declare_dependency(
  dependencies: [dependency('catch2'), cpp.find_library('Catch2WithMain')],
  compile_args: ['-DCATCH_CONFIG_FAST_COMPILE'],
)
# Optimising Catch2's macros would triple the time to build the tests.
unoptimized = ['optimization=0']

subdir('base')
subdir('ledger')
subdir('collector')
subdir('store')
subdir('client')
subdir('events')
subdir('govern')
subdir('unwind')
subdir('layering')
