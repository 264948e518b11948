#pragma once

#include <memory>
#include <span>

#include "core/abandon.hpp"
#include "cpu/cross_sections.hpp"
#include "cpu/task_groups.hpp"

namespace tapewarp::cpu {

/// One thread's way of taking rows through a frame's stages a chunk at a time.
class Worker {
 public:
  /// Other frames' workers may use `scratch` between two runs. The references outlive this.
  Worker(const Schedule& schedule, std::span<const StageGroups> groups, const Kernels* kernels,
         std::vector<double>& scratch, SortedWindows& sorted_windows, const Resizer& resizer);

  /// Rows [begin, end), which are whole segments.
  void run(std::size_t first_stage, std::size_t end_stage, const FrameView& view, std::uint32_t begin,
           std::uint32_t end, Abandon abandon);

  CrossSections cross_sections;

 private:
  void lay_out_scratch();
  void fill_chunk(const FrameView& view, std::uint32_t begin, std::uint32_t end);

  const Schedule& schedule_;
  std::span<const StageGroups> groups_;
  std::uint32_t chunk_rows_;
  std::vector<double>& scratch_;
  const double* laid_out_at_ = nullptr;
  Chunk chunk_;
};

}  // namespace tapewarp::cpu
