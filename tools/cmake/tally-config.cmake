# What find_package(tally) reads. It defines the target tally::tally.
include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/tally-targets.cmake)
