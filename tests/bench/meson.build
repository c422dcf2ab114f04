executable('simulated-year', 'simulated_year.cpp', dependencies: daemon)
