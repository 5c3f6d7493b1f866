tally_room(vm)
target_link_libraries(tally_vm PRIVATE ZLIB::ZLIB wabt::wabt PkgConfig::XXHASH Threads::Threads)

# GCC's advice for computed gotos; merging the handlers' tails would also leave them one shared, ill-predicted jump.
# It also takes the address of a label for that of a local variable.
set_property(SOURCE interpreter/machine.cpp PROPERTY COMPILE_OPTIONS
  "$<$<CXX_COMPILER_ID:GNU>:-fno-gcse;-fno-crossjumping;-fno-tree-slp-vectorize;-Wno-dangling-pointer>")
