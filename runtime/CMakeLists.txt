tally_room(runtime USES abi jit vm)
include(profile/page/embed.cmake)
target_link_libraries(tally_runtime PRIVATE OpenSSL::Crypto ZLIB::ZLIB PkgConfig::XXHASH ${IBERTY_LIBRARY} Threads::Threads)
add_library(tally::tally ALIAS tally_runtime)

# A small message's time is spread over many small moves and constructors, which only this level inlines.
set_property(SOURCE execution/delivery.cpp execution/executor.cpp execution/run.cpp scheduling/scheduler.cpp
  execution/canister_host.cpp execution/ingress.cpp state/billing.cpp replica.cpp
  PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
