find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd)
# Only its headers are needed: server/http/libcurl.hpp loads it when it is first used.
pkg_check_modules(CURL REQUIRED libcurl)

# libedit and what it needs. Loading four more shared libraries would slow the start of every command, so archives are
# preferred.
foreach(name edit tinfo bsd md)
  find_library(TALLY_LIB_${name} NAMES lib${name}.a ${name} REQUIRED)
  list(APPEND line_editor ${TALLY_LIB_${name}})
endforeach()

# Makes a program of a folder. All but its main() is the library tally_FOLDER, for the tests and fuzzers.
# Of the runtime it sees only what both programs need and the folders after SEES. These are no promise to embedders.
function(tally_tool name folder)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "" "" "SEES;LINKS")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX /main.cpp$)
  add_library(tally_${folder} STATIC ${sources})
  target_link_libraries(tally_${folder} PUBLIC tally_runtime fmt::fmt nlohmann_json::nlohmann_json PkgConfig::GMP ${ARG_LINKS})
  target_compile_definitions(tally_${folder} PUBLIC TALLY_VERSION="${PROJECT_VERSION}")
  add_executable(${name} ${folder}/main.cpp)
  target_link_libraries(${name} PRIVATE tally_${folder} CLI11::CLI11)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  tally_unite(tally_${folder})
  foreach(target tally_${folder} ${name})
    tally_sees(${target} tools vm/support runtime/certification runtime/crypto runtime/json runtime/snapshots ${ARG_SEES})
  endforeach()
  install(TARGETS ${name})
endfunction()

tally_tool(tally cli SEES runtime/search runtime/laboratory abi/candid vm/metering LINKS ${line_editor} yaml-cpp)
tally_tool(tally-server server SEES runtime/release
  LINKS CLI11::CLI11 PkgConfig::MICROHTTPD OpenSSL::Crypto ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_include_directories(tally_server SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
tally_embed(server/gateway/sign_in.cpp sign_in server/gateway/pages/sign_in.html server/gateway/pages/sign_in.js)
# The network's page begins with the style and the scripts that it shares with the profile's.
set(own server/gateway/network_page)
set(shared ${PROJECT_SOURCE_DIR}/runtime/profile/page)
tally_embed(server/gateway/page.cpp network_page ${own}/page.html ${shared}/base.css ${own}/page.css
  ${shared}/text.js ${shared}/elements.js ${own}/data.js ${own}/details.js ${own}/calls.js ${own}/canisters.js ${own}/page.js)
