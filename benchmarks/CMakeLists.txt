if(NOT TALLY_HAS_JIT)
  message(FATAL_ERROR "The benchmarks measure the JIT, which is only for x86-64. Configure with -DTALLY_BUILD_BENCHMARKS=OFF.")
endif()
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# What benchmarks/run.sh builds.
add_custom_target(benchmark_programs)

# Makes the program NAME_benchmark of every source under benchmarks/NAME. It may include from the folders after USES.
# The driver runs each such program as a section of its own.
function(tally_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_benchmark ${sources})
  tally_sees(${name}_benchmark benchmarks ${ARG_USES})
  list(TRANSFORM ARG_USES PREPEND tally_)
  target_link_libraries(${name}_benchmark PRIVATE ${ARG_USES} fmt::fmt nlohmann_json::nlohmann_json)
  add_dependencies(benchmark_programs ${name}_benchmark)
endfunction()

tally_benchmark(charges USES runtime)
tally_sees(charges_benchmark tools runtime/laboratory vm/support)
target_sources(charges_benchmark PRIVATE ../tools/cli/lab/interval.cpp)
tally_benchmark(runtime USES runtime abi vm)
tally_benchmark(profile USES runtime vm)
tally_benchmark(state USES runtime vm)

add_executable(tally_peer peers/tally/main.cpp)
tally_sees(tally_peer benchmarks runtime jit abi vm)
target_link_libraries(tally_peer PRIVATE tally_runtime tally_abi tally_vm fmt::fmt CLI11::CLI11)
add_dependencies(benchmark_programs tally_peer)

# It has a project of its own; here it is only kept compiling, and in sight of clang-tidy.
add_executable(embedding_example ../examples/embedding/canister_test.cpp)
target_link_libraries(embedding_example PRIVATE tally::tally)
