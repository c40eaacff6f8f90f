#pragma once

#include "io/hdf5_file.hpp"
#include "io/vtkhdf.hpp"
#include "results/summary.hpp"

namespace eigenbayes::detail {

struct NamedArray {
  std::string name;
  Vector values;
  Extents extents;  ///< empty for a vector
};

inline NamedArray named_array(std::string name, const Matrix& matrix) {
  return {std::move(name),
          {matrix.values().begin(), matrix.values().end()},
          {matrix.rows(), matrix.cols()}};
}

/// A row for each point, with its first `dim` coordinates.
inline NamedArray named_array(std::string name, std::span<const Point> points, int dim) {
  NamedArray array{std::move(name), {}, {std::ssize(points), dim}};
  for (const Point& x : points) array.values.insert(array.values.end(), x.begin(), x.begin() + dim);
  return array;
}

/// The iterator to the column of this name, or the end.
auto find_column(auto& columns, const std::string& name) {
  return std::ranges::find(columns, name, &Columns::value_type::first);
}

/// A row for each draw, with all the quantity's entries on every rank. Collective.
inline Matrix whole_draws(const Posterior& posterior, const Quantity& quantity, int count) {
  const Matrix mine = posterior.draws(quantity, count);
  Matrix all(mine.rows(), quantity.entries.total);
  for (int k = 0; k < all.rows(); ++k) {
    for (int i = 0; i < mine.cols(); ++i) all(k, quantity.entries.positions[i]) = mine(k, i);
  }
  quantity.entries.comm.sum_in_place(all.values());
  return all;
}

/// Everything that a run found, whichever method found it. It holds numbers, and refers to no mesh
/// or solver. docs/output.md describes the names.
struct Results {
  Summary summary;
  Columns probes, states, histories;
  std::vector<std::string> history_names;  ///< one for each row of `histories`
  std::optional<Sheet> study, sensors;
  bool has_unconverged_replicates = false;
  std::vector<NamedArray> arrays;                          ///< complete on the root
  std::map<std::string, std::string> texts;                ///< likewise
  std::map<std::string, std::vector<int>> indices;         ///< likewise
  std::map<std::string, std::vector<std::string>> labels;  ///< likewise
  /// In place of the array coefficient_covariance, where that is too large for one rank.
  std::optional<CyclicMatrix> spread_covariance;

  /// The fields on the mesh, of which each rank of the first space group has a part.
  struct Fields {
    VtkGrid grid;
    Comm group;
  };
  std::optional<Fields> fields;

  struct Chains {
    KeptDraws draws;
    std::vector<Variable> variables;
  };
  std::optional<Chains> chains;

  bool converged() const { return summary.posterior.converged() && !has_unconverged_replicates; }
  /// Throws std::out_of_range if there is none of this name.
  const Vector& array(const std::string& name) const {
    const auto found = std::ranges::find(arrays, name, &NamedArray::name);
    return arrays.at(found - arrays.begin()).values;
  }
};

}  // namespace eigenbayes::detail
