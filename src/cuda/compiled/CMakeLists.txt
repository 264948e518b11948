# The driver compiles PTX for any card from Turing on.
add_library(tapewarp_library_ptx OBJECT library.cu)
target_include_directories(tapewarp_library_ptx PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
set_target_properties(tapewarp_library_ptx PROPERTIES
  CUDA_PTX_COMPILATION ON CUDA_SEPARABLE_COMPILATION ON CUDA_ARCHITECTURES 75-virtual UNITY_BUILD OFF)

add_custom_command(OUTPUT library_ptx.cpp
  COMMAND ${CMAKE_COMMAND} -DFROM=$<TARGET_OBJECTS:tapewarp_library_ptx> -DTO=library_ptx.cpp
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_ptx.cmake
  DEPENDS tapewarp_library_ptx $<TARGET_OBJECTS:tapewarp_library_ptx> embed_ptx.cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tapewarp_library(cuda_compiled SOURCES ${sources} library_ptx.cpp kernel.cu LINKS tapewarp_engine ${CMAKE_DL_LIBS})
