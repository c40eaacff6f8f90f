#include "physics/affine_matrix.hpp"

#include <cmath>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {

Vector assemble_signed(const Coefficient& coefficient, const AffineMatrix::Assemble& assemble) {
  const auto positive = [](double value) { return std::max(value, 0.0); };
  return combine(assemble(compose(positive, coefficient)), -1,
                 assemble(compose(positive, Coefficient::constant(-1) * coefficient)));
}

void AffineMatrix::add(const Field& coefficient, Sign sign, Assemble assemble) {
  if (coefficient.is_zero() && sign != Sign::positive) return;
  Part& part = parts_.emplace_back(Part{coefficient, sign, std::move(assemble)});
  if (equation_.uses_numbers(coefficient)) return separate(part);
  part.pieces = {{Expression(1), part.assemble(bind(coefficient, space_.mesh().local(), sign))}};
}

// Regions whose factors are written alike share a piece.
void AffineMatrix::separate(Part& part) const {
  const Field zero = part.coefficient.transformed([](const Expression&) { return Expression(0); });
  std::vector<std::pair<Expression, Field>> shapes;
  for (std::size_t region = 0; const Expression& whole : part.coefficient.expressions()) {
    const auto terms = whole.separate(equation_.options.numbers);
    if (!terms) return;
    part.has_positive_shapes = part.has_positive_shapes && !terms->empty();
    for (const auto& [shape, factor] : *terms) {
      const std::string key = factor.key();
      auto like =
          std::ranges::find(shapes, key, [](const auto& entry) { return entry.first.key(); });
      if (like == shapes.end()) like = shapes.insert(like, {factor, zero});
      Field& field = like->second;
      (field.by_region.empty() ? field.everywhere : field.by_region[region].second) = shape;
      part.has_positive_shapes =
          part.has_positive_shapes && shape.bounds(space_.mesh().bounds()).range.lower > 0;
    }
    ++region;
  }
  part.pieces.emplace();
  for (const auto& [factor, shape] : shapes) {
    const Coefficient bound = bind(shape, space_.mesh().local());
    part.pieces->push_back({factor, part.has_positive_shapes
                                        ? part.assemble(bound)
                                        : assemble_signed(bound, part.assemble)});
  }
}

// Positive factors on positive shapes need no look at the coefficient itself.
Vector AffineMatrix::at(std::span<const double> numbers) const {
  Vector entries(space_.pattern().entries());
  for (const Part& part : parts_) {
    const bool is_safe = part.pieces && part.has_positive_shapes &&
                         std::ranges::all_of(*part.pieces, [&](const Piece& piece) {
                           const double value = factor(piece, numbers);
                           return value > 0 && std::isfinite(value);
                         });
    if (!is_safe) {
      const Field field = equation_.at(part.coefficient, numbers);
      add_scaled(1, part.assemble(bind(field, space_.mesh().local(), part.sign)), entries);
      continue;
    }
    for (const Piece& piece : *part.pieces)
      add_scaled(factor(piece, numbers), piece.entries, entries);
  }
  return entries;
}

bool AffineMatrix::is_affine() const {
  return std::ranges::all_of(parts_, [](const Part& part) { return part.pieces.has_value(); });
}

std::vector<const AffineMatrix::Piece*> AffineMatrix::pieces() const {
  std::vector<const Piece*> all;
  for (const Part& part : parts_) {
    if (!part.pieces) continue;
    for (const Piece& piece : *part.pieces) all.push_back(&piece);
  }
  return all;
}

}  // namespace eigenbayes::detail
