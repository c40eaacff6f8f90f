#pragma once

#include "core/draw_archive.hpp"
#include "io/checkpoint.hpp"

namespace eigenbayes::detail {

/// Chains on disk: a file for each segment of draws, so that memory does not grow with the steps,
/// and one for their state, which says how many of the segments belong to it.
class DrawFiles final : public DrawArchive {
 public:
  DrawFiles(Checkpoint& checkpoint, ProcessGrid grid)
      : checkpoint_(checkpoint), grid_(std::move(grid)) {}

  void append(const DrawSegment& mine, Range chains, int all_chains) override;
  int segments() const override { return segments_; }
  DrawSegment read(int segment, Range columns) const override;

  bool can_save() const override { return true; }
  double seconds_between_saves() const override { return checkpoint_.seconds_between_saves(); }
  bool save_is_due() override { return checkpoint_.is_due(); }
  void save(const ChainCheckpoint& state, Range chains, int all_chains) override;
  std::optional<ChainCheckpoint> restore(Range chains) override;

 private:
  void write(std::string_view file, const std::function<void(Hdf5Writer&)>& fill);

  Checkpoint& checkpoint_;
  ProcessGrid grid_;
  int segments_ = 0;
};

}  // namespace eigenbayes::detail
