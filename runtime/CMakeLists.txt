tally_room(runtime USES abi jit vm)
include(profile/page/embed.cmake)
target_link_libraries(tally_runtime PRIVATE OpenSSL::Crypto ZLIB::ZLIB PkgConfig::XXHASH ${IBERTY_LIBRARY} Threads::Threads)
add_library(tally::tally ALIAS tally_runtime)
