store = declare_dependency(dependencies: [ledger])
