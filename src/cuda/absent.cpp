// The CUDA back end of a build without nvcc.
#include "cuda/backend.hpp"
#include "tapewarp/error.hpp"

namespace tapewarp::cuda {

std::string unavailable_reason(unsigned /*card*/) {
  return "this program was built without CUDA";
}

std::unique_ptr<Backend> make_backend(const Plan&, const SymbolTable&, Nanos, unsigned card) {
  throw Error(unavailable_reason(card));
}

}  // namespace tapewarp::cuda
