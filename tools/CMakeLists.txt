find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
# Only its headers are needed: server/live/libcurl.hpp loads it when it is first used.
pkg_check_modules(CURL REQUIRED libcurl)

# libedit and what it needs. Loading four more shared libraries would slow the start of every command, so archives are
# preferred.
foreach(name edit tinfo bsd md)
  find_library(TALLY_LIB_${name} NAMES lib${name}.a ${name} REQUIRED)
  list(APPEND line_editor ${TALLY_LIB_${name}})
endforeach()

# What is not one program's own. It is not installed.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(tally_support STATIC ${support_sources})
target_link_libraries(tally_support PUBLIC tally_runtime fmt::fmt nlohmann_json::nlohmann_json PRIVATE OpenSSL::Crypto)
tally_unite(tally_support)
tally_sees(tally_support tools runtime/json)

# Makes a program of a folder. All but its main() is the library tally_FOLDER, for the tests and fuzzers.
# It sees no folder but tools and the JSON writer, so it runs canisters only through the public API.
function(tally_tool name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX /main.cpp$)
  add_library(tally_${folder} STATIC ${sources})
  target_link_libraries(tally_${folder} PUBLIC tally_runtime fmt::fmt nlohmann_json::nlohmann_json ${ARGN})
  target_compile_definitions(tally_${folder} PUBLIC TALLY_VERSION="${PROJECT_VERSION}")
  add_executable(${name} ${folder}/main.cpp)
  target_link_libraries(${name} PRIVATE tally_${folder} CLI11::CLI11)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  tally_unite(tally_${folder})
  tally_sees(tally_${folder} tools runtime/json)
  tally_sees(${name} tools runtime/json)
  install(TARGETS ${name})
endfunction()

tally_tool(tally cli ${line_editor} tally_support OpenSSL::Crypto yaml-cpp)
# `explore` and `fuzz` choose single messages and watch the code, which is no promise to embedders.
tally_sees(tally_cli runtime/search)
tally_tool(tally-server server tally_support CLI11::CLI11 PkgConfig::MICROHTTPD PkgConfig::GMP OpenSSL::Crypto ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_include_directories(tally_server SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
# The server makes and checks certificates, which no embedder needs to, so their headers are not public.
foreach(target tally_server tally-server)
  tally_sees(${target} runtime/certification runtime/crypto)
endforeach()
