#pragma once

#include <memory>
#include <span>
#include <vector>

#include "linalg/dense.hpp"
#include "linalg/layout.hpp"
#include "linalg/sparse.hpp"

namespace eigenbayes::detail {

/// Solves systems of one pattern with some unknowns held at zero. Collective.
class Solver {
 public:
  virtual ~Solver() = default;

  /// Takes a matrix as each rank assembled it from its own cells. False if it is singular.
  [[nodiscard]] virtual bool factorise(std::span<const double> entries) = 0;
  /// The inertia of the last matrix. Multigrid and L U do not know it, and answer 0.
  virtual std::int64_t negative_eigenvalues() const = 0;
  /// Replaces a contiguous block of right-hand sides, of a width that block_width() gives, by the
  /// solutions. Ghost rows are ignored on entry and up to date on return; fixed rows become zero.
  virtual void solve(View block) = 0;
  virtual void solve_transposed(View block) { solve(block); }

  /// Well below the residual that Lanczos asks of its eigenpairs, as it takes solves for exact.
  static constexpr double strictest_tolerance = 1e-10;
  /// The relative error in the energy norm that an iterative solver may leave from now on.
  virtual void set_tolerance(double /*tolerance*/) {}
  /// Of the last solve.
  virtual int iterations() const { return 1; }
};

enum class SolverKind { direct, multigrid };

/// A coarser space for multigrid.
struct Coarsening {
  std::shared_ptr<const Layout> layout;
  SparseRows interpolation;  ///< to all this rank's nodes of the next finer space
  int smoothing_steps = 2;   ///< that the finer space needs
};

struct DirectStructure;
class PanelStructure;

/// The systems of one pattern and one set of fixed unknowns. It does the symbolic work once, and
/// makes their solvers.
class SystemFamily {
 public:
  using LowerDegrees = std::function<std::vector<Coarsening>()>;
  /// Of the rows, for a factorisation to try.
  using Order = std::function<std::vector<int>()>;
  /// `layout` and `pattern` must outlive this object and its solvers.
  SystemFamily(const Layout& layout, const Pattern& pattern, std::vector<bool> fixed,
               SolverKind kind, double expected_solves, LowerDegrees lower_degrees = {},
               Order order = {});

  /// For symmetric matrices. It fails on a first one that is not. Collective.
  std::unique_ptr<Solver> make_solver() const;
  /// A direct one for other matrices. It does not pivot, so their symmetric part should be
  /// positive.
  std::unique_ptr<Solver> make_lu_solver() const;
  /// A direct one whatever the family's kind, out of the reach of PETSc's options.
  std::unique_ptr<Solver> make_direct_solver() const;
  std::vector<Coarsening> lower_degrees() const;
  std::vector<int> suggested_order() const { return order_ ? order_() : std::vector<int>(); }
  /// That of a direct solver's factor of this rank's cells. Collective.
  std::shared_ptr<const PanelStructure> panels() const;

  const Layout& layout() const { return layout_; }
  const Pattern& pattern() const { return pattern_; }
  const std::vector<bool>& fixed() const { return fixed_; }
  SolverKind kind() const { return kind_; }
  std::int64_t unknowns() const { return unknowns_; }

  /// Roughly, the operations in one factorisation, whatever the ranks and the solver. Collective.
  double factorisation_cost() const;

  /// y = A x for a matrix of this pattern, with x and y up to date on the ghosts.
  void multiply(std::span<const double> entries, ConstView x, View y) const;
  Vector multiply(std::span<const double> entries, std::span<const double> x) const;
  void zero_fixed_rows(View block) const;
  /// It is zero at the fixed nodes. Collective.
  Vector inverse_diagonal(std::span<const double> entries) const;

 private:
  const std::shared_ptr<const DirectStructure>& structure() const;

  const Layout& layout_;
  const Pattern& pattern_;
  std::vector<bool> fixed_;
  SolverKind kind_;
  double expected_solves_;
  std::int64_t unknowns_;
  LowerDegrees lower_degrees_;
  Order order_;
  mutable std::shared_ptr<const DirectStructure> structure_;
};

}  // namespace eigenbayes::detail
