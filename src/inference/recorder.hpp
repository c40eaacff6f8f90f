#pragma once

#include <vector>

#include "inference/potential.hpp"
#include "inference/quantity.hpp"

namespace eigenbayes::detail {

/// The quantities that chains must keep, since they cannot go back for others.
struct Recording {
  /// A variable's entries are those of a quantity from `first_entry` on.
  struct Stored {
    Variable variable;
    const Quantity* quantity;
    int first_entry = 0;
  };
  /// Kept with every draw, before any link. Each entry of a listed quantity must be in a variable.
  std::vector<Stored> stored;
  /// Too long for that: only their running means and variances are kept. For one with
  /// limits, and then no link, they are those of 1 above a limit and 0 below.
  std::vector<const Quantity*> averaged;
  /// Whether some draws of the first of those are kept as well.
  bool has_snapshots = false;
};

/// Evaluates a Recording's quantities at a chain's states. In the fields, each averaged quantity is
/// followed by its latent values if it has a link.
class Recorder final : public Observer {
 public:
  explicit Recorder(Recording recording);

  const Recording& recording() const { return recording_; }
  /// Where an averaged quantity begins among the fields; nothing for any other.
  std::optional<int> first_field(const Quantity& quantity) const;

  std::vector<Variable> variables() const override;
  void observe(const ObservedState& state, std::span<double> values) override;
  int field_size() const override { return field_starts_.back(); }
  int snapshot_size() const override {
    return recording_.has_snapshots ? recording_.averaged[0]->entries.total : 0;
  }
  void observe_fields(const ObservedState& state, std::span<double> values) override;

 private:
  void evaluate(const Quantity& quantity, const ObservedState& state, bool as_events,
                std::span<double> all);

  Recording recording_;
  std::vector<int> field_starts_{0};
  struct Buffer {
    const Quantity* quantity;
    Vector values;
  };
  std::vector<Buffer> buffers_;  ///< one for each stored quantity
  std::vector<int> buffer_of_;   ///< for each variable
  Vector mine_;
};

}  // namespace eigenbayes::detail
