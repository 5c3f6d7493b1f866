find_package(ZLIB REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(Boost REQUIRED)

tally_room(abi USES vm)
target_link_libraries(tally_abi PRIVATE ZLIB::ZLIB OpenSSL::Crypto Boost::headers)
