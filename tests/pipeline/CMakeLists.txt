tapewarp_test(pipeline SOURCES bar_clock_test.cpp pipeline_test.cpp snapshot_test.cpp LINKS tapewarp_harness)
