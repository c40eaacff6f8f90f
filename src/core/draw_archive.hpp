#pragma once

#include <cmath>
#include <map>
#include <optional>
#include <string>

#include "core/comm.hpp"
#include "core/matrix.hpp"

namespace eigenbayes::detail {

// A draw is a record of numbers, called its columns as in a table of draws.

/// The draws that all chains made over one stretch of steps.
struct DrawSegment {
  std::vector<std::int64_t> steps;  ///< counted from the end of warm-up
  /// The table transposed, with each chain's draws after the previous chain's.
  Matrix values;
};

/// A run of chains at one moment, apart from its draws.
struct ChainCheckpoint {
  std::map<std::string, Matrix> shared;
  Matrix chains;  ///< a row for each of this group's chains
};

/// Where chains put their draws and their state.
class DrawArchive {
 public:
  virtual ~DrawArchive() = default;

  /// Adds a segment, of which each group gives its own chains. Collective over the whole grid.
  virtual void append(const DrawSegment& mine, Range chains, int all_chains) = 0;
  virtual int segments() const = 0;
  /// Some columns of a segment, for all chains. Any rank may call it alone.
  virtual DrawSegment read(int segment, Range columns) const = 0;

  virtual bool can_save() const { return false; }
  virtual double seconds_between_saves() const { return INFINITY; }
  /// Whether to save the state now, because time has passed or a stop was asked for. Collective.
  virtual bool save_is_due() { return false; }
  /// Collective. Throws Interrupted afterwards if a stop was asked for.
  virtual void save(const ChainCheckpoint& /*state*/, Range /*chains*/, int /*all_chains*/) {}
  /// The saved state, if any, with the archive put back to that moment. Collective.
  virtual std::optional<ChainCheckpoint> restore(Range /*chains*/) { return std::nullopt; }
};

/// The draws that a run keeps: those at every `thin`-th step up to `steps`.
struct KeptDraws {
  std::shared_ptr<const DrawArchive> archive;
  int chains = 0;
  std::int64_t thin = 1;
  std::int64_t steps = 0;
  int first_segment = 0;  ///< those before it were discarded when the step was retuned

  int per_chain() const { return static_cast<int>(steps / thin); }
  /// Their positions among a segment's steps.
  std::vector<int> kept_in(const DrawSegment& segment) const;
  /// Some columns, laid out as in a segment.
  Matrix collect(Range columns) const;
  /// The same for at most `count` evenly spread draws, with a row for each of those.
  Matrix some(Range columns, int count) const;
};

/// Keeps all draws on every rank, for runs that write no files.
class MemoryArchive final : public DrawArchive {
 public:
  explicit MemoryArchive(Comm ensemble) : ensemble_(std::move(ensemble)) {}

  void append(const DrawSegment& mine, Range chains, int all_chains) override;
  int segments() const override { return static_cast<int>(segments_.size()); }
  DrawSegment read(int segment, Range columns) const override;

 private:
  Comm ensemble_;
  std::vector<DrawSegment> segments_;
};

/// All the draws of one segment, whose steps count from 1.
KeptDraws in_memory(const DrawSegment& segment, int chains);

}  // namespace eigenbayes::detail
