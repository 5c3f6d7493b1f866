cmake_minimum_required(VERSION 3.25)
project(tally_embedding_example CXX)

set(TALLY_GIT_URL "" CACHE STRING "Build tally from this repository, rather than use an installed one")
if(TALLY_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(tally GIT_REPOSITORY ${TALLY_GIT_URL} GIT_TAG HEAD)
  FetchContent_MakeAvailable(tally)
else()
  find_package(tally 0.1 REQUIRED)
endif()

add_executable(canister_test canister_test.cpp)
target_link_libraries(canister_test PRIVATE tally::tally)
