# What find_package(sortwire) finds: sortwire::client and sortwire::c_api, whichever are installed.
include_guard(GLOBAL)
include(CMakePackageConfigHelpers)

# The component's target must be in an export of the same name.
function(sortwire_install_package component)
  set(folder "${CMAKE_INSTALL_LIBDIR}/cmake/sortwire")
  set(version_file "${CMAKE_BINARY_DIR}/sortwire-config-version.cmake")
  write_basic_package_version_file("${version_file}" VERSION ${SORTWIRE_VERSION} COMPATIBILITY AnyNewerVersion)
  install(EXPORT ${component} NAMESPACE sortwire:: DESTINATION "${folder}" COMPONENT ${component})
  install(FILES "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/sortwire-config.cmake" "${version_file}"
          DESTINATION "${folder}" COMPONENT ${component})
endfunction()

# Installs headers of one of the repository's folders into include/sortwire, and their includes to match.
function(sortwire_install_headers component folder)
  file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/include/sortwire")
  foreach(name ${ARGN})
    set(source "${SORTWIRE_ROOT}/${folder}/${name}")
    set(copy "${CMAKE_BINARY_DIR}/include/sortwire/${name}")
    add_custom_command(OUTPUT "${copy}" DEPENDS "${source}" VERBATIM
      COMMAND sed -E -n -e "s|^#include \".*/|#include \"sortwire/|" -e "w ${copy}" "${source}")
    list(APPEND copies "${copy}")
  endforeach()
  string(MAKE_C_IDENTIFIER "headers_of_${folder}" target)
  add_custom_target(${target} ALL DEPENDS ${copies})
  install(FILES ${copies} DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/sortwire" COMPONENT ${component})
endfunction()
