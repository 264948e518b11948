file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tapewarp_library(sweep SOURCES ${sources} LINKS tapewarp_engine tapewarp_formula)
target_link_libraries(tapewarp_sweep PRIVATE tapewarp_feeds tomlplusplus::tomlplusplus)
