#pragma once

#include "fem/field.hpp"
#include "fem/space.hpp"
#include "mesh/cell_map.hpp"
#include "mesh/quadrature.hpp"

namespace eigenbayes::detail {

struct FieldSamples;

enum class Form {
  mass,       ///< the integral of c u v
  stiffness,  ///< the integral of c grad u . grad v
};

/// The Gauss rule that assembles a space's matrices.
Quadrature assembly_rule(const Space& space);

/// The matrix of a form on one cell at a time.
class CellMatrix {
 public:
  CellMatrix(const Space& space, Form form, Coefficient coefficient);

  const Matrix& operator()(int cell);

 private:
  void from_reference_matrices(int cell);
  void from_quadrature(int cell);

  const Mesh& mesh_;
  Form form_;
  Coefficient coefficient_;
  Quadrature rule_;
  Tabulation table_;
  TabulatedMap map_;
  Matrix reference_;  ///< a flattened matrix for each term that an affine cell needs
  Matrix weighted_;
  Matrix result_;
};

/// Adds cell matrices into the entries of a space's pattern.
class Assembler {
 public:
  explicit Assembler(const Space& space) : space_(space), place_(space.size()) {}
  void add(int cell, ConstView matrix, std::span<double> entries);

 private:
  const Space& space_;
  std::vector<int> place_;
};

/// Adds the samples' integral against each product of two basis functions to a matrix's entries.
/// The samples' values must not be negative.
void add_products(const FieldSamples& samples, const Matrix& basis, Assembler& assembler,
                  std::span<double> entries);

/// The entries of a form's matrix on this rank's cells. A mass matrix holds its coefficient's
/// narrow features. A stiffness matrix needs a mesh that resolves them, since the solution has them
/// too. Collective.
Vector assemble(const Space& space, Form form, const Coefficient& coefficient);

/// For each cell, the integral of c |grad u|^2 of each function in a block.
Matrix cell_energies(const Space& space, const Coefficient& coefficient, ConstView block);

}  // namespace eigenbayes::detail
