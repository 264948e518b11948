#pragma once

#include <functional>
#include <memory>
#include <string>

#include "cuda/stream.cuh"

namespace tapewarp::cuda {

/// A kernel that the driver compiles from PTX, on a thread that all such kernels share. The process keeps the
/// latest few hundred, and the driver has a cache of its own on disk.
class CompiledKernel {
 public:
  /// Kernels with the same `name` and `key` are the same. `write` gives the module, and may outlive this.
  CompiledKernel(const char* name, const std::string& key, std::function<std::string()> write);

  /// If it is not, it will be compiled. If the driver cannot do that, it never is.
  bool is_ready();

  template <class... Arguments>
  void launch(const Grid& grid, Arguments... arguments) const {
    void* addresses[] = {&arguments...};
    launch_with(grid, addresses);
  }

 private:
  struct Module;
  class Compiler;

  void launch_with(const Grid& grid, void** arguments) const;

  std::shared_ptr<Compiler> compiler_;
  std::shared_ptr<Module> module_;  // null until it is needed
  const char* name_;
  std::string key_;
  std::function<std::string()> write_;
};

}  // namespace tapewarp::cuda
