cmake_minimum_required(VERSION 3.25)
project(tally VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "A WebAssembly virtual machine that counts instructions as the Internet Computer does")

option(TALLY_BUILD_TOOLS "Build the command line and the server" ${PROJECT_IS_TOP_LEVEL})
option(TALLY_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TALLY_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(TALLY_WERROR "Treat warnings as errors" OFF)
set(TALLY_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

include(tools/cmake/rooms.cmake)

add_subdirectory(vm)
add_subdirectory(jit)
add_subdirectory(abi)
add_subdirectory(runtime)
if(TALLY_BUILD_TOOLS)
  add_subdirectory(tools)
endif()

if(TALLY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(TALLY_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
