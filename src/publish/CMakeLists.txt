file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
tapewarp_library(publish
  SOURCES ${sources}
  LINKS tapewarp_engine tapewarp_curve PkgConfig::zmq PkgConfig::zstd simdjson::simdjson)
