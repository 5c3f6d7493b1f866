if(NOT TALLY_HAS_JIT)
  # An empty target lets the others name it on every processor.
  add_library(tally_jit INTERFACE)
  return()
endif()
tally_room(jit USES vm)
target_link_libraries(tally_jit PRIVATE asmjit::asmjit ${ZYDIS_LIBRARY})
