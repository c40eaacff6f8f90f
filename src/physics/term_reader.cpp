#include "physics/term_reader.hpp"

#include "linalg/dense.hpp"
#include "physics/stepped_forms.hpp"

namespace eigenbayes::detail {

TermReader::TermReader(const Space& space, const Sampling& sampling, Pencil& pencil,
                       const RationalRule& rule, int expected_columns, const ReducedBasis* reduced)
    : space_(space),
      sampling_(sampling),
      pencil_(pencil),
      rule_(rule),
      reduced_(reduced),
      expected_columns_(expected_columns),
      all_forms_(static_cast<int>(space.comm().sum(std::int64_t{sampling.forms.rows()}))),
      first_form_(static_cast<int>(space.comm().offset(sampling.forms.rows()))) {}

bool TermReader::uses_adjoints(int width) {
  columns_ += width;
  const double count = std::max(columns_, expected_columns_);
  const double stored_cost =
      padded_width(all_forms_) + cost_of_products(all_forms_, count, space_.mesh().dim());
  const double entries = static_cast<double>(space_.layout().total()) * all_forms_ * rule_.terms();
  if (!adjoints_ && rule_.terms() > 0 && stored_cost < stepped_cost_share * count &&
      entries < most_stepped_entries)
    step_forms();
  return adjoints_.has_value();
}

void TermReader::step_forms() {
  const Layout& layout = space_.layout();
  const int terms = rule_.terms();
  Matrix& adjoints = adjoints_.emplace(layout.owned(), all_forms_ * terms);
  for (int first = 0; first < all_forms_; first += 2 * lanes) {
    const int count = std::min(2 * lanes, all_forms_ - first);
    Matrix units(sampling_.forms.rows(), block_width(count));
    for (int c = 0; c < count; ++c) {
      if (const int form = first + c - first_form_; form >= 0 && form < units.rows())
        units(form, c) = 1;
    }
    pencil_.for_each_term(
        rule_, sampling_.loads(layout, units),
        [&](int k, const Matrix& term) {
          for (int node = 0; node < layout.owned(); ++node) {
            for (int c = 0; c < count; ++c)
              adjoints(node, (first + c) * terms + k - 1) = term(node, c);
          }
        },
        {}, Op::transposed);
  }
}

Matrix TermReader::moments(const Loads& loads, int width, const Pencil::Hooks& hooks) {
  if (reduced_ != nullptr) return reduced_->moments(pencil_, loads, width);
  const int forms = sampling_.forms.rows();
  const int rows = rows_per_form();
  Matrix result = no_moments(width);
  const Pencil::Visit read = [&](int k, const Matrix& term) {
    const Matrix values = sampling_.forms * term;
    copy(values, View{result.data() + std::ptrdiff_t{k} * width, forms, width, rows * width});
  };
  Matrix load = pencil_.settle(rule_, loads, width, read, hooks);
  if (hooks.solved || hooks.perturb || !uses_adjoints(width)) {
    pencil_.for_each_term(rule_, std::move(load), read, hooks);
    return result;
  }
  Matrix all = product(*adjoints_, load.view().row_range(0, adjoints_->rows()), Op::transposed);
  space_.comm().sum_in_place(all.values());
  for (int form = 0; form < forms; ++form) {
    copy(all.view().row_range((first_form_ + form) * (rows - 1), rows - 1),
         result.view().row_range(form * rows + 1, rows - 1));
  }
  return result;
}

Loads TermReader::moments_transposed(const Matrix& weights, const Pencil::Visit& solved) {
  if (reduced_ != nullptr) return reduced_->moments_transposed(pencil_, weights);
  const int forms = sampling_.forms.rows();
  const int rows = rows_per_form();
  const int width = weights.cols();
  const Pencil::Add add = [&](int k, Matrix& load) {
    const ConstView on_term{weights.data() + std::ptrdiff_t{k} * width, forms, width, rows * width};
    sampling_.forms.add_transposed(Matrix(on_term), load);
  };
  if (solved || !uses_adjoints(width))
    return pencil_.settle_transposed(rule_, pencil_.sum_terms(rule_, width, add, solved), add,
                                     solved);
  Matrix all(adjoints_->cols(), width);
  for (int form = 0; form < forms; ++form) {
    copy(weights.view().row_range(form * rows + 1, rows - 1),
         all.view().row_range((first_form_ + form) * (rows - 1), rows - 1));
  }
  space_.comm().sum_in_place(all.values());
  Matrix on_load(space_.size(), width);
  multiply(*adjoints_, Op::plain, all, Op::plain, on_load.view().row_range(0, adjoints_->rows()));
  space_.layout().update_ghosts(on_load);
  return pencil_.settle_transposed(rule_, std::move(on_load), add);
}

void TermReader::add_readings(const Matrix& table, int experiment, ConstView moments,
                              View readings) const {
  const int rows = rows_per_form();
  for (const auto [row, form, time] : sampling_.readings) {
    if (!sampling_.feels(form, experiment)) continue;
    if (readings.cols > 1) {
      multiply(moments.row_range(form * rows, rows), Op::transposed, table.row(time),
               readings.row(row), 1, 1);
      continue;
    }
    // A call of BLAS would cost more than these few products.
    double sum = 0;
    for (int k = 0; k < rows; ++k) sum += table(time, k) * moments(form * rows + k, 0);
    readings(row, 0) += sum;
  }
}

void TermReader::add_transposed(const Matrix& table, int experiment, ConstView weights,
                                View moments) const {
  const int rows = rows_per_form();
  for (const auto [row, form, time] : sampling_.readings) {
    if (!sampling_.feels(form, experiment)) continue;
    for (int k = 0; k < rows; ++k) {
      for (int c = 0; c < weights.cols; ++c)
        moments(form * rows + k, c) += table(time, k) * weights(row, c);
    }
  }
}

}  // namespace eigenbayes::detail
