# What the wheel holds beside the Python source. scikit-build-core installs this component.
install(TARGETS sortwire sortwire-server RUNTIME DESTINATION sortwire/programs/bin COMPONENT wheel)
install(TARGETS sortwire-remote LIBRARY DESTINATION sortwire/programs/lib COMPONENT wheel)
install(FILES $<TARGET_FILE:sortwire_c_api> DESTINATION sortwire/lib RENAME libsortwire.so.1 COMPONENT wheel)
install(FILES kernels/c_api/sortwire.h DESTINATION sortwire/include COMPONENT wheel)
# The process that loads it may have an older libstdc++ already.
target_link_options(sortwire_c_api PRIVATE -static-libstdc++)

find_package(Python REQUIRED COMPONENTS Interpreter)
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
  "${Python_EXECUTABLE}" "${SORTWIRE_ROOT}/client/python/generate_stubs.py" "${SORTWIRE_ROOT}/proto" "${CMAKE_BINARY_DIR}/stubs")
install(DIRECTORY "${CMAKE_BINARY_DIR}/stubs/sortwire" DESTINATION . COMPONENT wheel)
