find_package(doctest REQUIRED)
find_package(nlohmann_json REQUIRED)

set(TALLY_SHARED_DIR ${PROJECT_SOURCE_DIR}/../shared CACHE PATH "Reference material that some tests read")

# Test code is not worth optimising, and builds several times sooner this way.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(tally_test_support STATIC ${support_sources})
tally_sees(tally_test_support tests vm)
target_link_libraries(tally_test_support PUBLIC tally_vm doctest::doctest nlohmann_json::nlohmann_json fmt::fmt)
set_property(SOURCE support/paths.cpp PROPERTY COMPILE_DEFINITIONS
  TALLY_SHARED_DIR="${TALLY_SHARED_DIR}" TALLY_SOURCE_DIR="${PROJECT_SOURCE_DIR}" TALLY_BUILD_DIR="${PROJECT_BINARY_DIR}")

# Makes the program NAME_tests of every source under tests/NAME. It may include from the folders after USES.
# The sources after WITH_JIT are left out where there is no JIT.
function(tally_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "USES;WITH_JIT")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  if(NOT TALLY_HAS_JIT)
    list(TRANSFORM ARG_WITH_JIT PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/${name}/)
    list(REMOVE_ITEM sources ${ARG_WITH_JIT})
  endif()
  if(NOT sources)
    return()
  endif()
  add_executable(${name}_tests ${sources})
  tally_unite(${name}_tests)
  tally_sees(${name}_tests tests ${ARG_USES})
  list(TRANSFORM ARG_USES PREPEND tally_)
  target_link_libraries(${name}_tests PRIVATE tally_test_support ${ARG_USES})
  add_test(NAME ${name} COMMAND ${name}_tests)
endfunction()

tally_tests(abi USES abi vm)
tally_tests(vm USES runtime jit vm WITH_JIT generated/optimisations_test.cpp)
if(TALLY_HAS_JIT)
  tally_tests(jit USES runtime jit vm)
endif()
tally_tests(runtime USES runtime jit abi vm)
# runtime/interrupted_save_test.cpp stands between the library and these calls.
target_link_options(runtime_tests PRIVATE LINKER:--wrap=pwrite,--wrap=fsync,--wrap=renameat,--wrap=unlinkat)
if(TALLY_BUILD_TOOLS)
  tally_tests(tools WITH_JIT lab_test.cpp)
  tally_sees(tools_tests tools runtime vm)
  # The tests' HTTP client.
  pkg_check_modules(HTTPLIB REQUIRED IMPORTED_TARGET cpp-httplib)
  target_link_libraries(tools_tests PRIVATE tally_cli tally_server PkgConfig::HTTPLIB)
  add_dependencies(tools_tests tally tally-server)
endif()
add_subdirectory(fuzz)

# The WebAssembly suite and the reference material's counts alone, for CI's arm64 stage, which has no time to build more.
file(GLOB spec_sources CONFIGURE_DEPENDS vm/spec/*.cpp)
add_executable(conformance_tests EXCLUDE_FROM_ALL ${spec_sources} runtime/canisters.cpp runtime/reference_counts_test.cpp)
tally_unite(conformance_tests)
tally_sees(conformance_tests tests runtime abi vm)
target_link_libraries(conformance_tests PRIVATE tally_test_support tally_runtime)
# Under qemu, unoptimised code is slow to read the suite.
target_compile_options(conformance_tests PRIVATE -O1)

# tests/wasmtime/run.sh builds and runs it.
add_executable(wasmtime_runner EXCLUDE_FROM_ALL wasmtime/runner.cpp)
tally_sees(wasmtime_runner runtime vm)
target_link_libraries(wasmtime_runner PRIVATE tally_runtime fmt::fmt ZLIB::ZLIB)
