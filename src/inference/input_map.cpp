#include "inference/input_map.hpp"

namespace eigenbayes::detail {

void InputMap::add(std::shared_ptr<const AffineMap> latent, Link link, const Vector& remainder) {
  const Part& part =
      parts_.emplace_back(Part{std::move(latent), {link, remainder}, dimension_, size_});
  dimension_ += part.latent->dimension();
  size_ += part.latent->size();
}

double InputMap::cost() const {
  double sum = 0;
  for (const Part& part : parts_) sum += part.latent->cost();
  return sum;
}

bool InputMap::is_affine() const {
  return std::ranges::all_of(parts_, [](const Part& part) { return part.link.is_identity(); });
}

void InputMap::evaluate(ConstView z, View inputs) const {
  for (const Part& part : parts_) {
    part.latent->evaluate(part.coordinates(z), part.inputs(inputs));
    part.link.apply(part.inputs(inputs));
  }
}

Vector InputMap::operator()(std::span<const double> z) const {
  Vector inputs(size_);
  evaluate(z, inputs);
  return inputs;
}

void InputMap::slopes(ConstView inputs, View result) const {
  for (const Part& part : parts_) part.link.slopes(part.inputs(inputs), part.inputs(result));
}

void InputMap::apply(ConstView z, View changes) const {
  for (const Part& part : parts_) part.latent->apply(part.coordinates(z), part.inputs(changes));
}

void InputMap::apply_transposed(ConstView weights, View z) const {
  for (const Part& part : parts_)
    part.latent->apply_transposed(part.inputs(weights), part.coordinates(z));
}

}  // namespace eigenbayes::detail
