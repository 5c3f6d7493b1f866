find_package(OpenSSL REQUIRED COMPONENTS Crypto)

tally_room(runtime USES abi vm)
target_link_libraries(tally_runtime PRIVATE OpenSSL::Crypto PkgConfig::XXHASH Threads::Threads)
