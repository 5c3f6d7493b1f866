benches:
  archive:
    total:
      calls: 1
      instructions: 491598
      heap_increase: 0
      stable_memory_increase: 2
    scopes: {}
  draft:
    total:
      calls: 1
      instructions: 82225
      heap_increase: 0
      stable_memory_increase: 0
    scopes: {}
  preview:
    total:
      calls: 1
      instructions: 411605
      heap_increase: 0
      stable_memory_increase: 0
    scopes: {}
  publish:
    total:
      calls: 1
      instructions: 331605
      heap_increase: 0
      stable_memory_increase: 0
    scopes: {}
  write:
    total:
      calls: 1
      instructions: 532997
      heap_increase: 2
      stable_memory_increase: 0
    scopes: {}
version: 0.2.0
cost_model: ic-2026
