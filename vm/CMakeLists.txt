tally_room(vm)
target_link_libraries(tally_vm PRIVATE ZLIB::ZLIB PkgConfig::DEFLATE wabt::wabt PkgConfig::XXHASH Threads::Threads)
target_link_libraries(tally_vm PRIVATE ${UTF8PROC_LIBRARY})

# GCC's advice for computed gotos; merging the handlers' tails would also leave them one shared, ill-predicted jump.
# It also takes the address of a label for that of a local variable.
# Two more passes are left out because they take seconds on a function of this size, and gain nothing.
# Without errno, a square root needs no call.
set_property(SOURCE interpreter/dispatch.cpp PROPERTY COMPILE_OPTIONS
  "$<$<CXX_COMPILER_ID:GNU>:-fno-gcse;-fno-crossjumping;-fno-tree-slp-vectorize;-Wno-dangling-pointer>"
  "$<$<CXX_COMPILER_ID:GNU>:-fno-tree-fre;-fno-schedule-insns2>"
  -fno-math-errno)
# Clang would take minutes to give every handler its own jump before it allocates registers.
set_property(SOURCE interpreter/dispatch.cpp APPEND PROPERTY COMPILE_OPTIONS
  "$<$<CXX_COMPILER_ID:Clang>:-mllvm;-disable-early-taildup>")
if(TALLY_SANITIZE OR TALLY_FUZZ)
  set_property(SOURCE interpreter/dispatch.cpp PROPERTY COMPILE_DEFINITIONS TALLY_SANITIZED)
endif()
