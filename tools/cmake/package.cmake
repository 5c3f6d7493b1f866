# Installation, find_package(tally) and the Debian package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set_target_properties(tally_runtime PROPERTIES EXPORT_NAME tally)
install(TARGETS tally_vm tally_jit tally_abi tally_runtime EXPORT tally INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY vm/include/ abi/include/ runtime/include/ TYPE INCLUDE)

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tally)
write_basic_package_version_file(tally-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT tally NAMESPACE tally:: FILE tally-targets.cmake DESTINATION ${config_dir})
install(FILES tools/cmake/tally-config.cmake tools/cmake/dependencies.cmake ${PROJECT_BINARY_DIR}/tally-config-version.cmake
  DESTINATION ${config_dir})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The tally project")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These are loaded at run time, so the list of linked libraries lacks them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4 | libcurl4t64, libdw1 | libdw1t64")
# For programs that link the libraries.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
  "pkg-config, libasmjit-dev, libcbor-dev, libdeflate-dev, libfmt-dev, libgmp-dev, libiberty-dev, \
libsecp256k1-dev, libsodium-dev, libssl-dev, libutf8proc-dev, libxxhash-dev, libzydis-dev, wabt, zlib1g-dev")
include(CPack)
