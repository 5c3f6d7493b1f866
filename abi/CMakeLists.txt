find_package(ZLIB REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
pkg_check_modules(GMP REQUIRED IMPORTED_TARGET gmp)

tally_room(abi USES vm)
target_link_libraries(tally_abi PRIVATE ZLIB::ZLIB OpenSSL::Crypto PkgConfig::GMP)
