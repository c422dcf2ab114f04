pmu_lib = static_library('cpc-pmu',
  'catalogue.cpp',
  'event.cpp',
  'perf_event.cpp',
  'topology.cpp',
  'native_events.cpp',
  'portable_events.cpp',
  'raw_fields.cpp',
  'trial.cpp',
  dependencies: [internal, cpp.find_library('pfm')],
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)
pmu = declare_dependency(link_with: pmu_lib, dependencies: [internal])
