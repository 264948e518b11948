tapewarp_library(harness SOURCES ../support/harness.cpp LINKS tapewarp_pipeline tapewarp_formula tapewarp_reference)
target_compile_options(tapewarp_harness PRIVATE -O1)

tapewarp_test(engine
  SOURCES
    actions_test.cpp coverage_test.cpp expiry_test.cpp horizontal_test.cpp memory_test.cpp numerics_test.cpp
    order_test.cpp pool_test.cpp property_test.cpp time_test.cpp vectors_test.cpp
  LINKS tapewarp_harness)
