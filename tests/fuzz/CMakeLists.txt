# libFuzzer targets. scripts/fuzz builds them, with clang and instrumentation for the whole project.
foreach(name npy requests table)
  add_executable(fuzz-${name} ${name}.cc)
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
endforeach()
target_link_libraries(fuzz-npy PRIVATE sortwire_readers)
target_link_libraries(fuzz-table PRIVATE sortwire_readers)
target_link_libraries(fuzz-requests PRIVATE sortwire_service)
