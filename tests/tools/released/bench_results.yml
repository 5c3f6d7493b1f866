benches:
  archive:
    total:
      calls: 1
      instructions: 16638
      heap_increase: 0
      stable_memory_increase: 2
    scopes: {}
  draft:
    total:
      calls: 1
      instructions: 2225
      heap_increase: 0
      stable_memory_increase: 0
    scopes: {}
  preview:
    total:
      calls: 1
      instructions: 12605
      heap_increase: 0
      stable_memory_increase: 0
    scopes: {}
  publish:
    total:
      calls: 1
      instructions: 12605
      heap_increase: 0
      stable_memory_increase: 0
    scopes: {}
  write:
    total:
      calls: 1
      instructions: 80997
      heap_increase: 2
      stable_memory_increase: 0
    scopes: {}
version: 0.2.0
cost_model: ic-2025
