file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tapewarp_library(pipeline SOURCES ${sources} LINKS tapewarp_cpu tapewarp_cuda)
