#include "physics/reduced_basis.hpp"

#include <cmath>

#include "linalg/dense.hpp"

namespace eigenbayes::detail {
namespace {

/// What the terms have outside the basis is left out below this share of their size. A Gram matrix
/// resolves no more.
constexpr double least_share = 1e-7;
/// The eigenproblem takes a second at this size.
constexpr int largest_basis = 1500;
/// The basis is projected this many vectors at a time, which bounds the work space.
constexpr int columns_at_once = 8 * lanes;

}  // namespace

ReducedBasis::ReducedBasis(const Space& space, const SystemFamily& family, const Sampling& sampling,
                           const AffineMatrix& mass, std::vector<const AffineMatrix*> stiffness)
    : space_(space), family_(family), sampling_(sampling), basis_(space.layout().owned(), 0) {
  stiffness.push_back(&mass);
  for (const AffineMatrix* matrix : stiffness) {
    for (const AffineMatrix::Piece* piece : matrix->pieces())
      pieces_.push_back({matrix, piece, matrix == &mass, {}});
  }
}

Matrix ReducedBasis::with_ghosts(ConstView owned) const {
  Matrix all(space_.size(), block_width(owned.cols));
  copy(owned, all);
  space_.layout().update_ghosts(all);
  return all;
}

/// Each load's terms, weighted by their part in an answer, and scaled so that the largest is 1.
Matrix ReducedBasis::candidates(Pencil& pencil, const RationalRule& rule,
                                std::span<const Loads> loads) const {
  const Layout& layout = space_.layout();
  const auto forms = static_cast<int>(layout.comm().sum(std::int64_t{sampling_.forms.rows()}));
  const auto first_form = static_cast<int>(layout.comm().offset(sampling_.forms.rows()));
  const int count = forms + static_cast<int>(loads.size());
  const int width = block_width(count);
  Matrix units(sampling_.forms.rows(), width);
  set_unit_rows(first_form, units);
  const Matrix of_forms = sampling_.loads(layout, units);
  Loads all{of_forms, Matrix(layout.local(), width), Matrix(layout.local(), width)};
  for (int c = forms; c < count; ++c) {
    for (const auto member : Loads::members) {
      if (const Matrix& column = loads[c - forms].*member; column.cols() > 0)
        (all.*member).set_column(c, column.values());
    }
  }

  const int rows = 1 + rule.terms();
  Matrix result(layout.owned(), count * rows);
  const Pencil::Visit keep = [&](int k, const Matrix& term) {
    const double weight = k == 0 ? 1 : rule.steps()[k - 1].weight;
    for (int node = 0; node < layout.owned(); ++node) {
      for (int c = 0; c < count && !family_.fixed()[node]; ++c)
        result(node, c * rows + k) = weight * term(node, c);
    }
  };
  Matrix starts = pencil.settle(rule, all, width, keep);
  // A form's own terms have it as their initial load.
  copy(of_forms.view().col_range(0, forms), starts);
  pencil.for_each_term(rule, std::move(starts), keep);

  Vector scales = column_dots(result, result);
  layout.comm().sum_in_place(scales);
  for (auto first = scales.begin(); first != scales.end(); first += rows) {
    // The settled state has other units than the rest.
    const double largest = rows > 1 ? *std::max_element(first + 1, first + rows) : 0;
    *first = *first > 0 ? 1 / std::sqrt(*first) : 0;
    std::fill(first + 1, first + rows, largest > 0 ? 1 / std::sqrt(largest) : 0);
  }
  scale_columns(result, scales);
  return result;
}

bool ReducedBasis::enrich(Pencil& pencil, const RationalRule& rule, std::span<const Loads> loads) {
  const Comm& comm = space_.comm();
  Matrix fresh = candidates(pencil, rule, loads);
  for (int pass = 0; pass < 2 && size() > 0; ++pass) {
    Matrix along = product(basis_, fresh, Op::transposed);
    comm.sum_in_place(along.values());
    multiply(basis_, Op::plain, along, Op::plain, fresh, -1, 1);
  }
  Matrix products = gram(fresh);
  comm.sum_in_place(products.values());
  auto [squares, directions] = symmetric_eigen(std::move(products));
  // Ranks on different processors round differently.
  comm.broadcast_in_place(squares);
  comm.broadcast_in_place(directions.values());
  const double floor = least_share * least_share * std::max(1.0, squares.back());
  const auto added = static_cast<int>(squares.end() - std::ranges::upper_bound(squares, floor));
  if (added == 0 || size() + added > largest_basis) return false;

  const View kept = directions.view().row_range(directions.rows() - added, added);
  Vector scales(squares.end() - added, squares.end());
  for (double& value : scales) value = 1 / std::sqrt(value);
  scale_rows(kept, scales);
  Matrix wider(basis_.rows(), size() + added);
  copy(basis_, wider);
  multiply(fresh, Op::plain, kept, Op::transposed, wider.view().col_range(size(), added));
  basis_ = std::move(wider);
  fresh = {};
  project();
  return true;
}

void ReducedBasis::project() {
  forms_ = Matrix(sampling_.forms.rows(), size());
  for (Projected& projected : pieces_) projected.entries = Matrix(size(), size());
  for (int first = 0; first < size(); first += columns_at_once) {
    const int count = std::min(columns_at_once, size() - first);
    const Matrix functions = with_ghosts(basis_.view().col_range(first, count));
    copy((sampling_.forms * functions).view().col_range(0, count),
         forms_.view().col_range(first, count));
    Matrix image(functions.rows(), functions.cols());
    for (Projected& projected : pieces_) {
      family_.multiply(projected.piece->entries, functions, image);
      multiply(basis_.view().col_range(first, size() - first), Op::transposed,
               image.view().row_range(0, basis_.rows()).col_range(0, count), Op::plain,
               projected.entries.view().row_range(first, size() - first).col_range(first, count));
    }
  }
  for (Projected& projected : pieces_) {
    space_.comm().sum_in_place(projected.entries.values());
    mirror_lower(projected.entries);
  }
}

bool ReducedBasis::set_numbers(std::span<const double> numbers, const RationalRule& rule) {
  const bool has_mass = std::ranges::any_of(pieces_, &Projected::is_mass);
  Matrix mass = has_mass ? Matrix(size(), size()) : Matrix::identity(size());
  Matrix stiffness(size(), size());
  for (const auto& [matrix, piece, is_mass, entries] : pieces_)
    add_scaled(matrix->factor(*piece, numbers), entries.values(),
               (is_mass ? mass : stiffness).values());
  if (space_.comm().any(!cholesky(mass))) return false;
  invert_lower(mass);
  auto [rates, vectors] =
      symmetric_eigen(product(product(mass, stiffness), mass, Op::plain, Op::transposed));
  modes_ = product(vectors, mass);
  space_.comm().broadcast_in_place(rates);
  space_.comm().broadcast_in_place(modes_.values());

  shift_ = rule.lags().shift;
  settling_.clear();
  for (double& rate : rates) settling_.push_back(1 / ((rate = std::max(rate, 0.0)) + shift_));
  if (!std::isfinite(settling_.front())) return false;
  read_modes_ = product(forms_, modes_, Op::plain, Op::transposed);
  const Matrix basis = transposed(rule.basis_at({rates}));
  terms_ = Matrix(forms_.rows() * basis.rows(), size());
  for (int form = 0; form < forms_.rows(); ++form) {
    const View rows = terms_.view().row_range(form * basis.rows(), basis.rows());
    copy(basis, rows);
    scale_columns(rows, read_modes_.row(form));
  }
  return true;
}

Matrix ReducedBasis::to_modes(const Matrix& loads) const {
  Matrix on_basis = product(basis_, loads.view().row_range(0, basis_.rows()), Op::transposed);
  space_.comm().sum_in_place(on_basis.values());
  return product(modes_, on_basis);
}

Matrix ReducedBasis::from_modes(const Matrix& amplitudes) const {
  return with_ghosts(product(basis_, product(modes_, amplitudes, Op::transposed)));
}

// The steps are those of Pencil::settle(), in the modes' amplitudes.
Matrix ReducedBasis::moments(const Pencil& pencil, const Loads& loads, int width) const {
  const int forms = forms_.rows();
  const int terms = pencil.mass().empty() || forms == 0 ? 0 : terms_.rows() / forms;
  const bool is_lifted = loads.lift.cols() > 0;
  Matrix amplitudes(size(), width);
  Matrix settled(forms, width);
  if (loads.force.cols() > 0 || is_lifted) {
    Matrix force(space_.size(), width);
    add_scaled(1, loads.force.values(), force.values());
    if (is_lifted) pencil.subtract_shifted(shift_, loads.lift, force);
    amplitudes = to_modes(force);
    scale_rows(amplitudes, settling_);
    if (is_lifted) settled = sampling_.forms * loads.lift;
    multiply(read_modes_, Op::plain, amplitudes, Op::plain, settled, 1, 1);
  }
  if (!pencil.mass().empty() && (loads.start.cols() > 0 || is_lifted)) {
    Matrix start =
        is_lifted ? pencil.times(pencil.mass(), loads.lift) : Matrix(space_.size(), width);
    add_scaled(1, loads.start.values(), start.values());
    add_scaled(1, to_modes(start).values(), amplitudes.values());
  }
  Matrix result(forms * (1 + terms), width);
  for (int form = 0; form < forms; ++form) {
    std::ranges::copy(settled.row(form), result.row(form * (1 + terms)).begin());
    multiply(terms_.view().row_range(form * terms, terms), Op::plain, amplitudes, Op::plain,
             result.view().row_range(form * (1 + terms) + 1, terms));
  }
  return result;
}

Loads ReducedBasis::moments_transposed(const Pencil& pencil, const Matrix& weights) const {
  const int forms = forms_.rows();
  const int terms = forms == 0 ? 0 : terms_.rows() / forms;
  Matrix on_settled(forms, weights.cols());
  Matrix on_start(size(), weights.cols());
  for (int form = 0; form < forms; ++form) {
    std::ranges::copy(weights.row(form * (1 + terms)), on_settled.row(form).begin());
    multiply(terms_.view().row_range(form * terms, terms), Op::transposed,
             weights.view().row_range(form * (1 + terms) + 1, terms), Op::plain, on_start, 1, 1);
  }
  Matrix on_force = on_start;
  multiply(read_modes_, Op::transposed, on_settled, Op::plain, on_force, 1, 1);
  scale_rows(on_force, settling_);
  for (Matrix* part : {&on_start, &on_force}) space_.comm().sum_in_place(part->values());

  Loads adjoint{from_modes(on_force), Matrix(space_.size(), weights.cols()), from_modes(on_start)};
  sampling_.forms.add_transposed(on_settled, adjoint.lift);
  space_.layout().sum_shared(adjoint.lift);
  if (!pencil.mass().empty())
    add_scaled(1, pencil.times(pencil.mass(), adjoint.start).values(), adjoint.lift.values());
  pencil.subtract_shifted(shift_, adjoint.force, adjoint.lift);
  return adjoint;
}

}  // namespace eigenbayes::detail
