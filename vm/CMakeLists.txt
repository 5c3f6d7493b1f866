tally_room(vm)
target_link_libraries(tally_vm PRIVATE ZLIB::ZLIB wabt::wabt PkgConfig::XXHASH Threads::Threads)

# GCC's advice for computed gotos; merging the handlers' tails would also leave them one shared, ill-predicted jump.
# It also takes the address of a label for that of a local variable.
# Without errno, a square root needs no call.
set_property(SOURCE interpreter/dispatch.cpp PROPERTY COMPILE_OPTIONS
  -fno-math-errno "$<$<CXX_COMPILER_ID:GNU>:-fno-gcse;-fno-tree-fre;-fno-crossjumping;-fno-tree-slp-vectorize;-Wno-dangling-pointer>")
