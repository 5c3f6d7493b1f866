find_package(ZLIB REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(wabt REQUIRED)

tally_room(vm)
target_link_libraries(tally_vm PRIVATE ZLIB::ZLIB wabt::wabt PkgConfig::XXHASH Threads::Threads)
