#pragma once

#include <memory>
#include <span>

#include "engine/frame_view.hpp"

namespace tapewarp {

struct SavedCovariance;

/// A frame's covariance matrix, and what its portfolios take from it. Each back end has a `make_frame_risk`.
class FrameRisk {
 public:
  virtual ~FrameRisk() = default;

  /// Takes the steps of `view` and fills the columns of `tasks`. Every symbol so far is below `symbols`.
  virtual void run(const FrameView& view, std::span<const Task> tasks, std::uint32_t symbols) = 0;
  /// As in `Capped`.
  virtual std::uint32_t left_out() const = 0;

  /// It is copied once for each step, however often it is asked for.
  virtual std::shared_ptr<const SavedCovariance> save() = 0;
  /// Before any batch. A matrix of other returns is passed over.
  virtual void restore(const SavedCovariance& saved) = 0;
};

/// The most that the matrix and the scenarios of `frame` can take.
std::size_t risk_bytes(const Frame& frame);

}  // namespace tapewarp
