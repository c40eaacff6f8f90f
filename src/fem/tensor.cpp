#include "fem/tensor.hpp"

#include <fmt/ranges.h>
#include <tuple>

#include "core/error.hpp"

namespace eigenbayes::detail {

Tensor Tensor::transformed(const std::function<Field(const Field&)>& change) const {
  Tensor result = *this;
  for (Entry& entry : result.entries) entry.field = change(entry.field);
  return result;
}

TensorCoefficient bind(const Tensor& tensor, const Mesh& mesh) {
  std::vector<std::tuple<int, int, Coefficient>> entries;
  entries.reserve(tensor.entries.size());
  for (const auto& [row, column, field] : tensor.entries)
    entries.emplace_back(row, column, bind(field, mesh));
  return [entries, axes = std::max(tensor.axes, 1)](const Site& site) {
    Frame matrix;
    for (const auto& [row, column, coefficient] : entries)
      matrix.columns[row][column] = matrix.columns[column][row] = coefficient.at(site);
    for (int axis = axes; axis < 3; ++axis) matrix.columns[axis][axis] = matrix.columns[0][0];
    return matrix;
  };
}

TensorCoefficient positive_definite(TensorCoefficient tensor, int dim, std::string origin) {
  return [tensor = std::move(tensor), dim, origin = std::move(origin)](const Site& site) {
    const Frame matrix = tensor(site);
    if (const std::optional<Frame> root = root_of(matrix); root && root->determinant() > 0)
      return matrix;
    std::vector<std::string> rows;
    rows.reserve(dim);
    for (int i = 0; i < dim; ++i) rows.push_back(format_point(matrix.columns[i], dim));
    refuse(
        "{} has the rows {} at {}, and must be positive definite. Its diagonal must be positive, "
        "and large enough beside the other entries.",
        origin, fmt::join(rows, ", "), format_point(site.x, dim));
  };
}

std::optional<Frame> root_of(const Frame& tensor) {
  constexpr double rounding = 1e-13;
  Frame rest = tensor;
  Frame root{{Point{}, Point{}, Point{}}};
  for (int k = 0; k < 3; ++k) {
    const double pivot = rest.columns[k][k];
    const double least = rounding * std::abs(tensor.columns[k][k]);
    if (!(pivot >= -least)) return std::nullopt;
    for (int i = k; i < 3; ++i) {
      if (pivot > least) {
        root.columns[k][i] = rest.columns[k][i] / std::sqrt(pivot);
      } else if (std::pow(rest.columns[k][i], 2) > 4 * least * std::abs(tensor.columns[i][i])) {
        return std::nullopt;
      }
    }
    for (int j = k + 1; j < 3; ++j)
      rest.columns[j] = rest.columns[j] - root.columns[k][j] * root.columns[k];
  }
  return root;
}

}  // namespace eigenbayes::detail
