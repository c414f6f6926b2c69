# One .deb of the server, the CLI, the libraries and the protocol. `scripts/package` builds it.
install(DIRECTORY proto/ DESTINATION "${CMAKE_INSTALL_DATADIR}/sortwire/proto")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_VERSION "${SORTWIRE_VERSION}")
set(CPACK_PACKAGE_CONTACT "The sortwire developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Stable sort, argsort and top-k as a gRPC service")
set(CPACK_PACKAGE_DESCRIPTION "The server, the command-line client, and the C and C++ libraries.
The server uses NVIDIA GPUs where it finds a driver, and otherwise the CPU.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# This also has the package run ldconfig.
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
include(CPack)
