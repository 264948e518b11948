if(NOT TAPEWARP_HAS_CUDA)
  tapewarp_library(cuda SOURCES absent.cpp LINKS tapewarp_engine)
  return()
endif()

add_subdirectory(compiled)

file(GLOB sources CONFIGURE_DEPENDS *.cu serial/*.cu serial/*.cpp stages/*.cu stages/*.cpp)
list(FILTER sources EXCLUDE REGEX /backend\\.cu$)
tapewarp_library(cuda_kernels SOURCES ${sources} LINKS tapewarp_cuda_compiled)
target_compile_options(tapewarp_cuda_kernels PUBLIC "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;-lineinfo>")

# Chores are called through pointers. Unless they are linked, each kernel that names one gets a copy of all.
tapewarp_library(cuda SOURCES backend.cu LINKS tapewarp_cuda_kernels)
set_target_properties(tapewarp_cuda PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_RESOLVE_DEVICE_SYMBOLS ON)
set_target_properties(tapewarp_cuda tapewarp_cuda_kernels PROPERTIES UNITY_BUILD OFF)
