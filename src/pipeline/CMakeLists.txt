tapewarp_library(pipeline
  SOURCES bar_clock.cpp choose_backend.cpp pipeline.cpp risk_warnings.cpp snapshot.cpp tick_blocks.cpp
  LINKS tapewarp_cpu tapewarp_cuda)
