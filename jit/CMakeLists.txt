tally_room(jit USES vm)
target_link_libraries(tally_jit PRIVATE asmjit::asmjit ${ZYDIS_LIBRARY})
