tapewarp_library(harness SOURCES ../support/harness.cpp LINKS tapewarp_pipeline tapewarp_formula tapewarp_reference)
target_compile_options(tapewarp_harness PRIVATE -O1)

tapewarp_test(engine
  SOURCES
    actions_test.cpp busy_bars_test.cpp coverage_test.cpp expiry_test.cpp horizontal_test.cpp memory_test.cpp
    numerics_test.cpp order_test.cpp pool_test.cpp property_test.cpp time_test.cpp vectors_test.cpp
  LINKS tapewarp_harness)

if(TAPEWARP_HAS_CUDA)
  tapewarp_test(compiled SOURCES compiled_test.cpp LINKS tapewarp_harness)
  cmake_path(GET CMAKE_CUDA_COMPILER PARENT_PATH toolkit)
  set_tests_properties(compiled PROPERTIES ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${toolkit})
endif()
