# cmake -DFROM=library.ptx -DTO=library_ptx.cpp -P embed_ptx.cmake
file(READ ${FROM} ptx)
file(WRITE ${TO} "#include \"cuda/compiled/ptx_library.hpp\"\n\n"
  "const std::string_view tapewarp::cuda::library_ptx = R\"ptx(${ptx})ptx\";\n")
