#include "inference/recorder.hpp"

namespace eigenbayes::detail {

Recorder::Recorder(Recording recording) : recording_(std::move(recording)) {
  for (const Recording::Stored& stored : recording_.stored) {
    const auto found = std::ranges::find(buffers_, stored.quantity, &Buffer::quantity);
    buffer_of_.push_back(static_cast<int>(found - buffers_.begin()));
    if (found == buffers_.end())
      buffers_.push_back({stored.quantity, Vector(stored.quantity->entries.total)});
  }
  for (const Quantity* quantity : recording_.averaged)
    field_starts_.push_back(field_size() + (quantity->link ? 2 : 1) * quantity->entries.total);
}

std::optional<int> Recorder::first_field(const Quantity& quantity) const {
  const auto found = std::ranges::find(recording_.averaged, &quantity);
  if (found == recording_.averaged.end()) return std::nullopt;
  return field_starts_[found - recording_.averaged.begin()];
}

std::vector<Variable> Recorder::variables() const {
  std::vector<Variable> all;
  all.reserve(recording_.stored.size());
  for (const Recording::Stored& stored : recording_.stored) all.push_back(stored.variable);
  return all;
}

void Recorder::evaluate(const Quantity& quantity, const ObservedState& state, bool as_events,
                        std::span<double> all) {
  if (all.empty()) return;
  const auto count = static_cast<std::size_t>(quantity.entries.size());
  if (mine_.size() < count) mine_.resize(count);
  quantity.draw_latent(state.z, state.random, state.prior_factor, std::span(mine_).first(count));
  for (std::size_t k = 0; as_events && k < quantity.limits.size(); ++k)
    mine_[k] = mine_[k] > quantity.limits[k] ? 1 : 0;
  quantity.entries.gather(mine_, all);
}

void Recorder::observe(const ObservedState& state, std::span<double> values) {
  for (Buffer& buffer : buffers_) evaluate(*buffer.quantity, state, false, buffer.values);
  auto next = values.begin();
  for (std::size_t k = 0; k < buffer_of_.size(); ++k) {
    const Recording::Stored& stored = recording_.stored[k];
    next = std::copy_n(buffers_[buffer_of_[k]].values.begin() + stored.first_entry,
                       stored.variable.count, next);
  }
}

void Recorder::observe_fields(const ObservedState& state, std::span<double> values) {
  for (std::size_t k = 0; k < recording_.averaged.size(); ++k) {
    const Quantity& quantity = *recording_.averaged[k];
    const int count = quantity.entries.total;
    const std::span<double> field = values.subspan(field_starts_[k], count);
    evaluate(quantity, state, true, field);
    if (!quantity.link) continue;
    std::ranges::copy(field, values.begin() + field_starts_[k] + count);
    quantity.apply_link(field);
  }
}

}  // namespace eigenbayes::detail
