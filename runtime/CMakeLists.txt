tally_room(runtime USES abi jit vm)
set(page text elements profile view scope matches flame timeline table memory sheets map neighbours source traps page)
list(TRANSFORM page APPEND .js)
list(PREPEND page page.html base.css page.css)
list(TRANSFORM page PREPEND profile/page/)
tally_embed(profile/html.cpp profile_page ${page})
target_link_libraries(tally_runtime PRIVATE OpenSSL::Crypto ZLIB::ZLIB PkgConfig::XXHASH ${IBERTY_LIBRARY} Threads::Threads)
target_link_libraries(tally_runtime PRIVATE PkgConfig::GMP PkgConfig::CBOR ${SECP256K1_LIBRARY} ${SODIUM_LIBRARY})
# Only libdw's headers are needed: debug/libdw.hpp loads it when it is first used.
find_path(LIBDW_INCLUDE_DIR elfutils/libdw.h REQUIRED NO_SYSTEM_ENVIRONMENT_PATH)
target_include_directories(tally_runtime SYSTEM PRIVATE ${LIBDW_INCLUDE_DIR})
target_link_libraries(tally_runtime PRIVATE ${CMAKE_DL_LIBS})
# It is all headers, so a program that links tally does not need it.
find_package(nlohmann_json REQUIRED)
target_include_directories(tally_runtime SYSTEM PRIVATE $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>)
add_library(tally::tally ALIAS tally_runtime)

# A small message's time is spread over many small moves and constructors, which only this level inlines.
set_property(SOURCE execution/delivery.cpp execution/executor.cpp execution/run.cpp scheduling/scheduler.cpp
  execution/canister_host.cpp execution/ingress.cpp state/billing.cpp replica.cpp
  PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
# Only this level makes vectors of the loop that checks a long string.
set_property(SOURCE json/reader.cpp PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
target_compile_definitions(tally_runtime PRIVATE TALLY_VERSION="${PROJECT_VERSION}")
