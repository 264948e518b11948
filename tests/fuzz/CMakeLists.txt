# Only scripts/fuzz.sh builds it. It is declared in any case, so that the linter knows its flags.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(fuzz EXCLUDE_FROM_ALL ${sources})
target_link_libraries(fuzz PRIVATE tapewarp_daemon)
if(TAPEWARP_FUZZ)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()
