#pragma once

#include <memory>
#include <vector>

#include "inference/affine_map.hpp"
#include "inference/averaged_link.hpp"

namespace eigenbayes::detail {

/// From the coordinates z to the inputs of a forward map. Each unknown takes the next coordinates
/// and gives the next inputs, link(latent(z)).
class InputMap {
 public:
  /// The link is averaged over a `remainder` of these variances.
  void add(std::shared_ptr<const AffineMap> latent, Link link, const Vector& remainder = {});

  int dimension() const { return dimension_; }
  int size() const { return size_; }
  double cost() const;
  bool is_affine() const;

  void evaluate(ConstView z, View inputs) const;
  void evaluate(std::span<const double> z, std::span<double> inputs) const {
    evaluate(as_column(z), as_writable_column(inputs));
  }
  Vector operator()(std::span<const double> z) const;
  /// The links' derivatives, from the inputs that they gave.
  void slopes(ConstView inputs, View result) const;
  void slopes(std::span<const double> inputs, std::span<double> result) const {
    slopes(as_column(inputs), as_writable_column(result));
  }
  /// The latent fields' linear part, before the links, and its transpose on this rank.
  void apply(ConstView z, View changes) const;
  void apply_transposed(ConstView weights, View z) const;

 private:
  struct Part {
    std::shared_ptr<const AffineMap> latent;
    AveragedLink link;
    int first_coordinate;
    int first_input;

    template <class T>
    MatrixView<T> coordinates(MatrixView<T> z) const {
      return z.row_range(first_coordinate, latent->dimension());
    }
    template <class T>
    MatrixView<T> inputs(MatrixView<T> all) const {
      return all.row_range(first_input, latent->size());
    }
  };

  std::vector<Part> parts_;
  int dimension_ = 0;
  int size_ = 0;
};

}  // namespace eigenbayes::detail
