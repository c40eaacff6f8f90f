#pragma once

#include <optional>

#include "fem/field.hpp"

namespace eigenbayes::detail {

/// A material as the user states it: one field, one for each axis, or a symmetric matrix of them.
struct Tensor {
  Tensor() = default;
  explicit Tensor(Field scalar) : entries{{0, 0, scalar}}, origin(std::move(scalar.origin)) {}

  struct Entry {
    int row, column;  ///< row <= column
    Field field;
    bool is_diagonal() const { return row == column; }
  };
  int axes = 0;  ///< 0 for a scalar, whose one entry serves every axis
  std::vector<Entry> entries;
  std::string origin;

  bool is_scalar() const { return axes == 0; }
  const Field& scalar() const { return entries[0].field; }
  Tensor transformed(const std::function<Field(const Field&)>& change) const;
};

/// A symmetric matrix at each site. Axes that the mesh lacks have the first diagonal entry.
using TensorCoefficient = std::function<Frame(const Site&)>;

TensorCoefficient bind(const Tensor& tensor, const Mesh& mesh);
/// The same, which throws an InputError where it is not positive definite. `origin` is for that.
TensorCoefficient positive_definite(TensorCoefficient tensor, int dim, std::string origin);

/// The lower triangle R with R R' = `tensor`. Nothing unless that is positive semidefinite.
std::optional<Frame> root_of(const Frame& tensor);

}  // namespace eigenbayes::detail
