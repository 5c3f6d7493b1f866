# The target `portable`, for tools/package.sh. It links the objects of this build once more, into portable/bin and
# portable/lib, so that the programs need of a system only its glibc.
set(package_sources ${PROJECT_SOURCE_DIR}/tools/package)

# Makes lib/FILE, a shared library that the programs find by that name.
function(tally_portable_library name file)
  add_library(portable_${name} SHARED EXCLUDE_FROM_ALL ${ARGN})
  set_target_properties(portable_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${file} SUFFIX "" LINKER_LANGUAGE CXX
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/portable/lib SKIP_BUILD_RPATH ON)
  # Debian compiles its archives for programs, so their code expects each symbol to stay the library's own.
  target_link_options(portable_${name} PRIVATE -s LINKER:-Bsymbolic,--as-needed,--no-undefined)
endfunction()

# Debian has libiberty only as an archive. The licences of its two demanglers allow any linking, but Rust's uses a table
# from safe-ctype.c, which is under the LGPL with no such exception.
set_source_files_properties(${IBERTY_LIBRARY} PROPERTIES EXTERNAL_OBJECT ON)
tally_portable_library(iberty libiberty.so ${IBERTY_LIBRARY})
target_link_options(portable_iberty PRIVATE LINKER:-u,rust_demangle_callback,-u,cplus_demangle_v3_callback)

# Debian's shared libmicrohttpd needs GnuTLS and its seven libraries, although tally-server speaks no TLS. A process has
# one library of each name, so the system's libcurl would get those copies, which may be older than it needs. This one is
# linked from Debian's archive without them.
find_library(MICROHTTPD_ARCHIVE libmicrohttpd.a REQUIRED NO_SYSTEM_ENVIRONMENT_PATH)
execute_process(COMMAND ${CMAKE_NM} --undefined-only --quiet ${MICROHTTPD_ARCHIVE}
  OUTPUT_VARIABLE undefined COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "gnutls_[a-z0-9_]+" stand_ins "${undefined}")
list(TRANSFORM stand_ins APPEND =tally_tls_absent)
list(TRANSFORM stand_ins REPLACE "^(gnutls_global_(de)?init)=.*" "\\1=tally_tls_unneeded")
list(TRANSFORM stand_ins PREPEND LINKER:--defsym=)
tally_portable_library(microhttpd libmicrohttpd.so.12 ${package_sources}/microhttpd.cpp)
target_link_libraries(portable_microhttpd PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,${MICROHTTPD_ARCHIVE}>)
target_link_options(portable_microhttpd PRIVATE ${stand_ins}
  LINKER:--wrap=stderr,--version-script=${package_sources}/microhttpd.map)

add_library(portable_support OBJECT EXCLUDE_FROM_ALL ${package_sources}/arc4random.cpp ${package_sources}/fmt.cpp)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${package_sources}/libraries.txt)
cmake_host_system_information(RESULT release QUERY DISTRIB_VERSION_CODENAME)
file(STRINGS ${package_sources}/libraries.txt static_libraries
  REGEX "^[^# ]+ +static +[^ ]+( +${CMAKE_SYSTEM_PROCESSOR}| +${release})?$")
list(TRANSFORM static_libraries REPLACE "^([^ ]+) .*" "-l:lib\\1.a")

# Adds to `archives` the files of tally's own libraries that the target links. Their targets would bring along the shared
# libraries of the ordinary build.
function(tally_gather_archives target)
  get_target_property(libraries ${target} LINK_LIBRARIES)
  list(FILTER libraries INCLUDE REGEX ^tally_)
  foreach(library ${libraries})
    get_target_property(type ${library} TYPE)
    if(type STREQUAL STATIC_LIBRARY)
      list(APPEND archives $<TARGET_FILE:${library}>)
      tally_gather_archives(${library})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES archives)
  set(archives ${archives} PARENT_SCOPE)
endfunction()

add_custom_target(portable)
foreach(program tally tally-server)
  set(archives)
  tally_gather_archives(${program})
  add_executable(portable_${program} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${program}>)
  set_target_properties(portable_${program} PROPERTIES OUTPUT_NAME ${program} LINKER_LANGUAGE CXX
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/portable/bin INSTALL_RPATH $ORIGIN/../lib BUILD_WITH_INSTALL_RPATH ON)
  target_link_libraries(portable_${program} PRIVATE portable_support
    -Wl,--start-group ${archives} portable_iberty portable_microhttpd ${static_libraries} -Wl,--end-group
    -lgmp -lcbor ${ZYDIS_LIBRARY})
  # The new tag, RUNPATH, does not apply to what libcurl needs. Nor may the programs' OpenSSL and zlib be visible to it.
  target_link_options(portable_${program} PRIVATE -s -static-libstdc++ -static-libgcc
    LINKER:--as-needed,--gc-sections,--enable-new-dtags,--exclude-libs=ALL,--wrap=arc4random)
  add_dependencies(portable portable_${program})
endforeach()
