#pragma once

#include "evolution/pencil.hpp"
#include "physics/reduced_basis.hpp"
#include "physics/sampling.hpp"

namespace eigenbayes::detail {

/// Reads a pencil's terms with a sampling's forms. A block of moments has a row for each term of
/// each form, form after form. All calls that take loads are collective over the space group.
class TermReader {
 public:
  /// The arguments must outlive it, and the pencil must be prepared for the rule. About
  /// `expected_columns` will be read in all. Given a `reduced` basis, that takes the place of its
  /// solves.
  TermReader(const Space& space, const Sampling& sampling, Pencil& pencil, const RationalRule& rule,
             int expected_columns, const ReducedBasis* reduced);

  int rows_per_form() const { return 1 + rule_.terms(); }
  Matrix no_moments(int width) const { return {sampling_.forms.rows() * rows_per_form(), width}; }
  /// How many columns have been read, in either direction.
  int columns() const { return columns_; }

  Matrix moments(const Loads& loads, int width, const Pencil::Hooks& hooks = {});
  Loads moments_transposed(const Matrix& weights, const Pencil::Visit& solved = {});

  /// Adds the readings of some moments whose terms have a row of coefficients for each time,
  /// for the forms that feel the experiment.
  void add_readings(const Matrix& table, int experiment, ConstView moments, View readings) const;
  void add_transposed(const Matrix& table, int experiment, ConstView weights, View moments) const;

 private:
  bool uses_adjoints(int width);
  void step_forms();

  const Space& space_;
  const Sampling& sampling_;
  Pencil& pencil_;
  const RationalRule& rule_;
  const ReducedBasis* reduced_;
  int expected_columns_;
  int columns_ = 0;
  int all_forms_;
  int first_form_;
  /// If stored: every rank's forms stepped backwards, over the owned nodes, a column for each term
  /// after the first of each form.
  std::optional<Matrix> adjoints_;
};

}  // namespace eigenbayes::detail
