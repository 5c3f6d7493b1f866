tally_room(abi USES vm)
target_link_libraries(tally_abi PRIVATE ZLIB::ZLIB OpenSSL::Crypto PkgConfig::GMP)
