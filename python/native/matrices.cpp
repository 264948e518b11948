#include "python/native/matrices.hpp"
#include "python/native/shutdown.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "engine/risk/saved_covariance.hpp"

namespace tapewarp::python {
namespace {

nb::tuple square_of(const Matrices& matrices, const std::string& frame, bool correlations,
                    const std::optional<std::vector<std::string>>& symbols) {
  std::vector<std::string_view> frames;
  frames.reserve(matrices.copies.size());
  for (const MatrixCopy& copy : matrices.copies) frames.push_back(copy.frame);
  const MatrixCopy& copy = matrices.copies[choose_matrix(frames, frame)];

  auto* matrix = new SquareMatrix;
  const nb::capsule owner(matrix, [](void* pointer) noexcept { delete static_cast<SquareMatrix*>(pointer); });
  {
    const WithoutGil released;
    *matrix = make_square(copy, {frame, correlations, symbols});
  }
  const std::size_t side = matrix->symbols.size();
  return nb::make_tuple(matrix->frame, matrix->time, matrix->symbols,
                        nb::ndarray<nb::numpy, const double>(matrix->values.data(), {side, side}, owner));
}

nb::bytes pickle_matrices(const Matrices& matrices) {
  std::string out;
  for (const MatrixCopy& copy : matrices.copies) {
    put_text(out, copy.frame);
    put_number(out, copy.min_steps);
    put_covariance(out, *copy.saved);
  }
  return nb::bytes(out.data(), out.size());
}

void unpickle_matrices(Matrices& unmade, const nb::bytes& state) {
  Matrices matrices;
  for (PackedReader in({state.c_str(), state.size()}, "the pickled matrix"); !in.done();) {
    matrices.copies.push_back({std::string(in.text()), static_cast<std::int64_t>(in.number()),
                               std::make_shared<const SavedCovariance>(take_covariance(in))});
  }
  new (&unmade) Matrices(std::move(matrices));
}

}  // namespace

Matrices copy_matrices(const Plan& plan, Pipeline& pipeline) {
  Matrices matrices;
  for (FrameId id = 0; id < plan.frames.size(); ++id) {
    const Frame& frame = plan.frames[id];
    if (frame.covariance != no_node)
      matrices.copies.push_back({frame.name, frame.risk.min_steps, pipeline.covariance(id)});
  }
  return matrices;
}

void bind_matrices(nb::module_& module) {
  nb::class_<Matrices>(module, "Matrices")
      .def("square", square_of, nb::arg("frame"), nb::arg("correlations"), nb::arg("symbols").none())
      .def("__getstate__", pickle_matrices)
      .def("__setstate__", unpickle_matrices);
}

}  // namespace tapewarp::python
