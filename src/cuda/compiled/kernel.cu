#include <cuda.h>
#include <dlfcn.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "cuda/compiled/compiling.hpp"
#include "cuda/compiled/kernel.cuh"

namespace tapewarp::cuda {
namespace {

constexpr std::size_t most_unused_modules = 256;

/// The runtime has loaded the driver. It has calls of its own for this only from CUDA 12.8 on.
template <class Function>
Function* driver_function(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  return reinterpret_cast<Function*>(dlsym(driver, name));
}

#define TAPEWARP_DRIVER(name) driver_function<decltype(name)>(#name)
#define TAPEWARP_DRIVER_CALL(name, ...) check_driver(TAPEWARP_DRIVER(name)(__VA_ARGS__), #name)

void check_driver(CUresult status, const char* call) {
  if (status == CUDA_SUCCESS) return;
  const char* text = "unknown";
  TAPEWARP_DRIVER(cuGetErrorString)(status, &text);
  throw Error(std::string("CUDA error: ") + text + ", in " + call);
}

}  // namespace

struct CompiledKernel::Module {
  enum class State : std::uint8_t { waiting, ready, failed };

  void compile() {
    try {
      TAPEWARP_CUDA_CHECK(cudaSetDevice(card));
      // Unlike cuModuleLoadData, this lets other threads launch kernels while it compiles.
      const std::string ptx = write();
      TAPEWARP_DRIVER_CALL(cuLibraryLoadData, &loaded, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
      CUkernel kernel = nullptr;
      TAPEWARP_DRIVER_CALL(cuLibraryGetKernel, &kernel, loaded, name);
      TAPEWARP_DRIVER_CALL(cuKernelGetFunction, &function, kernel);
      state = State::ready;
      ++compiled_kernels;
    } catch (const std::exception& error) {
      failure = error.what();
      state = State::failed;
    }
    write = nullptr;
    state.notify_all();
  }

  const char* name = nullptr;
  int card = 0;
  std::function<std::string()> write;
  std::atomic<State> state{State::waiting};
  std::string failure;
  CUlibrary loaded = nullptr;
  CUfunction function = nullptr;
};

/// Lasts while a kernel needs it, so that its thread does not meet the driver's end at the program's exit.
class CompiledKernel::Compiler {
 public:
  static std::shared_ptr<Compiler> shared() {
    const std::scoped_lock lock(cache().mutex);
    std::shared_ptr<Compiler> compiler = cache().compiler.lock();
    if (!compiler) cache().compiler = compiler = std::make_shared<Compiler>();
    return compiler;
  }

  ~Compiler() {
    {
      const std::scoped_lock lock(cache().mutex);
      is_ending_ = true;
    }
    cache().changed.notify_all();
    thread_.join();
  }

  static std::shared_ptr<Module> ask_for(const char* name, const std::string& key,
                                         std::function<std::string()> write) {
    int card = 0;
    TAPEWARP_CUDA_CHECK(cudaGetDevice(&card));
    const std::scoped_lock lock(cache().mutex);
    Entry& entry = cache().entries[key];
    entry.last_asked = ++cache().requests;
    if (!entry.module) {
      entry.module = std::make_shared<Module>();
      entry.module->name = name, entry.module->card = card, entry.module->write = std::move(write);
      cache().waiting.push_back(key);
      cache().changed.notify_all();
    }
    return entry.module;
  }

 private:
  struct Entry {
    std::shared_ptr<Module> module;
    std::uint64_t last_asked = 0;

    bool is_unused() const { return module.use_count() == 1; }
  };

  struct Cache {
    std::mutex mutex;
    std::condition_variable changed;
    std::weak_ptr<Compiler> compiler;
    std::unordered_map<std::string, Entry> entries;
    std::deque<std::string> waiting;
    std::uint64_t requests = 0;
  };

  /// It is never destroyed, since the driver may be gone by then.
  static Cache& cache() {
    static Cache* const all = new Cache;
    return *all;
  }

  void work() const {
    Cache& all = cache();
    for (std::unique_lock lock(all.mutex);;) {
      all.changed.wait(lock, [&] { return is_ending_ || !all.waiting.empty(); });
      if (is_ending_) return;
      const auto next = all.entries.find(all.waiting.front());
      all.waiting.pop_front();
      if (next->second.is_unused()) {
        all.entries.erase(next);
        continue;
      }
      const std::shared_ptr<Module> wanted = next->second.module;
      const CUlibrary evicted = evict(all);
      lock.unlock();
      wanted->compile();
      if (evicted != nullptr) TAPEWARP_DRIVER(cuLibraryUnload)(evicted);
      lock.lock();
    }
  }

  /// Gives the oldest unused module, if there are too many.
  static CUlibrary evict(Cache& all) {
    std::size_t unused = 0;
    auto oldest = all.entries.end();
    for (auto entry = all.entries.begin(); entry != all.entries.end(); ++entry) {
      if (!entry->second.is_unused() || entry->second.module->state == Module::State::waiting) continue;
      if (unused++ == 0 || entry->second.last_asked < oldest->second.last_asked) oldest = entry;
    }
    return unused > most_unused_modules ? all.entries.extract(oldest).mapped().module->loaded : nullptr;
  }

  bool is_ending_ = false;
  std::thread thread_{[this] { work(); }};
};

CompiledKernel::CompiledKernel(const char* name, const std::string& key, std::function<std::string()> write)
    : compiler_(Compiler::shared()), name_(name), key_(name + key), write_(std::move(write)) {}

bool CompiledKernel::is_ready() {
  const Compiling when = compiling;
  if (when == Compiling::never) return false;
  if (!module_) module_ = Compiler::ask_for(name_, key_, std::move(write_));
  if (when == Compiling::at_first_use) {
    module_->state.wait(Module::State::waiting);
    if (module_->state == Module::State::failed) throw Error(module_->failure);
  }
  return module_->state == Module::State::ready;
}

void CompiledKernel::launch_with(const Grid& grid, void** arguments) const {
  static const auto launch_kernel = TAPEWARP_DRIVER(cuLaunchKernel);
  check_driver(launch_kernel(module_->function, grid.blocks.x, grid.blocks.y, grid.blocks.z, grid.threads, 1,
                             1, grid.shared_bytes, grid.stream, arguments, nullptr),
               "cuLaunchKernel");
  ++compiled_launches;
}

}  // namespace tapewarp::cuda
