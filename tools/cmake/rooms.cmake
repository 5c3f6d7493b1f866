# Compiler settings, and the function that makes one target of each top-level folder.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()

# A fused multiply-add rounds once where WebAssembly rounds twice.
add_compile_options(-Wall -Wextra -ffp-contract=off $<$<BOOL:${TALLY_WERROR}>:-Werror>)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # GCC would clear and copy records of a few hundred bytes with string instructions, which are slow to start.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-mstringop-strategy=libcall>)
else()
  # A char is unsigned on arm64 unless this is given, and both processors must read text alike.
  add_compile_options(-fsigned-char)
  # GCC would note each place where its releases before 10.1 passed an argument differently.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>)
endif()
if(TALLY_SANITIZE)
  add_compile_options(-fsanitize=${TALLY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # The check of an object's type opens a pipe, and so fails in the tests that leave a server no descriptor.
  add_compile_options(-fno-sanitize=vptr)
  add_link_options(-fsanitize=${TALLY_SANITIZE})
endif()

include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)

# Lets `target` write #include "ROOM/file.hpp" for each named folder, and for no other:
# an include that points the wrong way fails the build.
function(tally_sees target)
  foreach(room ${ARGN})
    string(MAKE_C_IDENTIFIER ${room} name)
    set(view ${PROJECT_BINARY_DIR}/rooms/${name})
    cmake_path(GET room PARENT_PATH parent)
    file(MAKE_DIRECTORY ${view}/${parent})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${room} ${view}/${room} SYMBOLIC)
    target_include_directories(${target} PRIVATE ${view})
  endforeach()
endfunction()

# Compiles the target's sources of each folder as one unit, since most of a source's time goes to the same headers and
# templates as its neighbours'. CMake leaves out a source that has compiler options of its own.
function(tally_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TALLY_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
  endforeach()
endfunction()

# Lets `source` include NAME.inc, which has a string literal for each of the files. Each has its own, since a compiler
# need not take a literal of more than 65,535 bytes.
function(tally_embed source name)
  set(literals "")
  foreach(file ${ARGN})
    # Ninja refuses a file that two folders list, so they share one list.
    cmake_path(ABSOLUTE_PATH file)
    get_property(listed DIRECTORY ${PROJECT_SOURCE_DIR} PROPERTY CMAKE_CONFIGURE_DEPENDS)
    if(NOT file IN_LIST listed)
      set_property(DIRECTORY ${PROJECT_SOURCE_DIR} APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    endif()
    file(READ ${file} text)
    string(APPEND literals "R\"page(${text})page\",\n")
  endforeach()
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/page/${name}.inc CONTENT "@literals@" @ONLY)
  set_property(SOURCE ${source} PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/page)
endfunction()

# Makes the library tally_ROOM of every source in the current folder. Its public headers are in include/tally.
function(tally_room room)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "USES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(tally_${room} STATIC ${sources})
  target_compile_features(tally_${room} PUBLIC cxx_std_20)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(tally_${room} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  endif()
  tally_unite(tally_${room})
  tally_sees(tally_${room} ${room} ${ARG_USES})
  list(TRANSFORM ARG_USES PREPEND tally_)
  target_link_libraries(tally_${room} PUBLIC ${ARG_USES} PRIVATE fmt::fmt)
endfunction()
