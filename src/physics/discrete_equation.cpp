#include "physics/discrete_equation.hpp"

#include <cmath>
#include <numeric>

#include "core/error.hpp"
#include "fem/integration.hpp"
#include "linalg/dense.hpp"
#include "physics/state_sketch.hpp"

namespace eigenbayes::detail {
namespace {

/// For the cost: a rule's usual poles and terms, and the operations of a solve for each entry of
/// the matrix.
constexpr double usual_poles = 3;
constexpr double usual_terms = 45;
constexpr double solve_per_entry = 30;
/// Under a flow, a rule takes this many further terms for each root of the drift times the time.
constexpr double terms_for_drift = 4;
constexpr std::size_t most_timetables = 12;
/// A reduced basis has about this many vectors for each form and load, and its candidates may take
/// 800 MB. It must make an evaluation so many times cheaper.
constexpr double vectors_per_column = 22;
constexpr double most_candidate_entries = 1e8;
constexpr double least_gain = 3;

/// One evaluation on a reduced basis: its eigenproblem, and the projection of a block of loads.
double reduced_cost(double size, double nodes) {
  return 30 * size * size * size + 2 * lanes * size * nodes;
}

/// Whether a history's value is given as an expression, which is then followed exactly.
bool is_expression(const Coefficient& history) { return history.expressions.size() == 1; }

}  // namespace

DiscreteEquation::DiscreteEquation(const Level& level, StatedEquation stated, Readout readout,
                                   std::span<const UnknownField> unknowns)
    : level_(level),
      stated_(std::move(stated)),
      readout_(std::move(readout)),
      sampling_(level.space, readout_, equation().options.starts_steady),
      rules_(equation().options.unknowns.size()),
      fields_(unknowns.begin(), unknowns.end()),
      matrices_(
          level, equation(),
          equation()
              .options.experiments[sampling_.experiments.empty() ? 0 : sampling_.experiments[0]]
              .boundary),
      pencil_(level.family()),
      by_term_(equation().terms().size()) {
  double end = sampling_.times.empty() ? 0 : sampling_.times.back();
  for (int k = 0; k < std::ssize(rules_); ++k) {
    add_unknown(k, has_unknowns() ? &unknowns[k] : nullptr);
    if (!inputs_[k].knots.empty()) end = std::max(end, inputs_[k].knots.back());
  }
  shown_.changes.resize(central_inputs_.size());
  functions_.emplace(equation(), *stated_.histories, sampling_.times, end);
  maker_.emplace(level.space, equation(), sampling_, *functions_, rules_);
}

void DiscreteEquation::add_unknown(int number, const UnknownField* field) {
  Sites& sites = sites_.emplace_back();
  InputRange& range = inputs_.emplace_back(InputRange{static_cast<int>(central_inputs_.size())});
  Coefficient& centre = centres_.emplace_back(Coefficient::constant(0));
  const Extent extent = equation().options.unknowns[number].extent;
  const auto& conductivity = equation().unknown_conductivity();
  if (conductivity && conductivity->unknown == number) {
    sites.all = matrices_.place_conductivity(field);
  } else if (field != nullptr && extent == Extent::body) {
    centre = field->centre;
    const bool is_nodal =
        field->is_continuous || equation().stands_in(number, Equation::Place::boundary);
    sites.all = rules_[number].emplace(level_.space, is_nodal).sites();
    for (const Sampling::Reading& reading : sampling_.at_zero()) {
      if (!readout_.is_point(reading.form) ||
          !equation().stands_in(number, Equation::Place::initial))
        continue;
      sites.all.push_back(readout_.points[reading.form]);
      ++sites.pointwise;
    }
  } else if (field != nullptr) {
    range.knots = field->knots;
    sites.all = sites_in_time(extent == Extent::time ? range.knots : Vector{0});
    for (const double knot : range.knots) {
      const auto found = std::ranges::lower_bound(sampling_.times, knot);
      const bool is_read = found != sampling_.times.end() && *found == knot;
      range.time_of_knot.push_back(is_read ? static_cast<int>(found - sampling_.times.begin())
                                           : -1);
    }
  }
  range.count = static_cast<int>(sites.all.size());
  const Vector values = values_at(level_.mesh(), centre, sites.all);
  central_inputs_.insert(central_inputs_.end(), values.begin(), values.end());
}

const InputRange& DiscreteEquation::conductivity_inputs() const {
  return inputs_[equation().unknown_conductivity().value().unknown];
}

double DiscreteEquation::cost() const {
  if (!is_reduced_) return full_cost();
  return reduced_cost(reduced_.value().size(), static_cast<double>(layout().total()));
}

double DiscreteEquation::full_cost() const {
  const double factorisation =
      (equation().has_flow() ? 2 : 1) * level_.family().factorisation_cost();
  if (!equation().options.has_time) return factorisation;
  const double entries = level_.space.comm().sum(
      solve_per_entry * static_cast<double>(level_.space.pattern().entries()) + 2.0 * readings());
  return usual_poles * factorisation +
         (usual_terms + terms_for_drift * std::sqrt(rounded_drift())) * entries;
}

void DiscreteEquation::set_tolerance(double tolerance) {
  if (std::exchange(tolerance_, tolerance) == tolerance) return;
  is_assembled_ = is_current_ = false;
  timetables_.clear();
}

Coefficient DiscreteEquation::material(const Field& field, Sign sign) const {
  return bind(equation().at(field, stated_.numbers), level_.mesh().local(), sign);
}

void DiscreteEquation::assemble_medium() {
  matrices_.assemble(stated_.numbers, pencil_);
  std::vector<Coefficient> transfers;
  for (const BoundaryCondition& condition : matrices_.conditions().conditions)
    transfers.push_back(material(condition.transfer, Sign::non_negative));
  medium_.emplace(Medium{stated_.numbers, material(equation().options.capacity, Sign::positive),
                         level_.boundary.with_transfers(transfers), pencil_.mass()});
}

// The boundary's, or else the initial state's mean. Any constant would do, but a near one keeps the
// time-stepping error in proportion to the signal.
void DiscreteEquation::choose_datum(std::span<const Drive> drives) {
  datum_ = level_.boundary.datum();
  if (datum_ || !equation().options.has_time) return;
  const auto total = [&](std::span<const double> load) {
    load = load.first(std::min<std::size_t>(load.size(), layout().owned()));
    return level_.space.comm().sum(std::accumulate(load.begin(), load.end(), 0.0));
  };
  double heat = 0;
  for (const Drive& drive : drives) {
    if (drive.unknown == Equation::known) heat += total(drive.loads.start.values());
  }
  datum_ =
      heat / total(level_.family().multiply(medium_.value().mass, Vector(layout().local(), 1.0)));
}

/// The known drives, those of these values of the unknowns, and those of changes in them.
std::vector<Drive> DiscreteEquation::drives_for(std::span<const Coefficient> values,
                                                bool of_centres) {
  const Medium& medium = medium_.value();
  std::vector<Drive> all;
  for (std::size_t k = 0; k < by_term_.size(); ++k) {
    const Equation::Term& term = equation().terms()[k];
    if (term.experiment != every_experiment &&
        !std::ranges::binary_search(sampling_.experiments, term.experiment))
      continue;
    const auto append = [&](std::vector<Drive> more) {
      for (Drive& drive : more) {
        if (term.factor) drive.scale(equation().at(*term.factor, stated_.numbers)({}));
        all.push_back(std::move(drive));
      }
    };
    if (!by_term_[k]) {
      by_term_[k] = term.unknown == Equation::known || has_unknowns() ? maker_->of(term, medium)
                                                                      : std::vector<Drive>();
    }
    append(*by_term_[k]);
    if (term.unknown == Equation::known || values[term.unknown].is_zero) continue;
    const bool is_history = equation().options.unknowns[term.unknown].extent == Extent::time;
    if (!is_history || is_expression(values[term.unknown]))
      append(maker_->of(term, medium, &values[term.unknown]));
  }
  if (!datum_ && (has_unknowns() || !of_centres)) choose_datum(all);
  std::ranges::move(maker_->of_datum(datum(), medium, matrices_.losses()), std::back_inserter(all));
  return merged(std::move(all), sampling_.experiments);
}

double DiscreteEquation::rounded_drift() const {
  // Any less takes no further term.
  constexpr double least = 1.0 / 16;
  if (!equation().has_flow() || sampling_.times.empty() || sampling_.times.back() == 0) return 0;
  return std::exp2(
      std::ceil(2 * std::log2(std::max(matrices_.drift() * sampling_.times.back(), least))) / 2);
}

std::shared_ptr<const Timetable> DiscreteEquation::timetable_for(std::span<const Drive> drives) {
  std::vector<Timetable::Entry> entries;
  for (const Drive& drive : drives) {
    if (drive.signal) entries.push_back(entry_of(drive, inputs_));
  }
  const double drift = rounded_drift();
  if (const auto kept = timetables_.find(drift);
      kept != timetables_.end() &&
      std::ranges::all_of(entries, [&](const auto& e) { return kept->second->has(e); }))
    return kept->second;
  if (drift > 0 && matrices_.drift() * sampling_.times.back() > RationalRule::most_drift) {
    refuse(
        "{} is too fast for so long a time: velocity^2 time / diffusivity reaches {:.3g} at t = "
        "{:g}, and the limit is {:g}. Check the units, or end sooner, or give the conductivity the "
        "dispersion that the flow causes.",
        equation().options.velocity[0].origin, matrices_.drift() * sampling_.times.back(),
        sampling_.times.back(), RationalRule::most_drift);
  }
  auto timetable =
      std::make_shared<const Timetable>(entries, sampling_.times, equation().options.starts_steady,
                                        tolerance_, drift > 0 ? drift / sampling_.times.back() : 0);
  if (drives.data() != drives_.data()) return timetable;  // a prediction's
  if (timetables_.size() >= most_timetables) timetables_.clear();
  return timetables_[drift] = timetable;
}

bool DiscreteEquation::prepare(const Timetable& timetable) {
  // The initial state alone takes no solve.
  if (timetable.rule().terms() == 0 && !equation().options.starts_steady) return true;
  return pencil_.prepare(timetable.rule());
}

void DiscreteEquation::refuse_as_singular() const {
  refuse(
      "{}: the equation's matrix is singular. Check the sizes of the materials and the times, and "
      "that a steady state can lose heat somewhere.",
      matrices_.conditions().origin);
}

void DiscreteEquation::update() {
  if (is_current_) return;
  if (response_) expected_columns_ = response_->reader().columns();
  response_.reset();
  if (!is_assembled_) {
    shown_.drives.reset();
    assemble_medium();
    drives_ = drives_for(centres_, true);
    timetable_ = timetable_for(drives_);
    is_assembled_ = true;
  }
  if (is_reduced_ ? !reduced_.value().set_numbers(stated_.numbers, timetable_->rule())
                  : !has_unknown_conductivity() && !prepare(*timetable_))
    refuse_as_singular();
  is_current_ = true;
}

bool DiscreteEquation::try_to_update() {
  try {
    update();
    return true;
  } catch (const InputError&) {  // The priors allow values that the materials do not.
    return false;
  }
}

bool DiscreteEquation::wants_reduced_basis() {
  update();
  const double columns =
      level_.space.comm().sum(1.0 * sampling_.forms.rows()) + static_cast<double>(drives_.size());
  const double terms = 1 + timetable_->rule().terms();
  const double size = columns * std::min(terms, vectors_per_column);
  const auto nodes = static_cast<double>(layout().total());
  const bool has_solves = terms > 1 || equation().options.starts_steady;
  return !stated_.numbers.empty() && has_solves && matrices_.is_affine() &&
         nodes * columns * terms < most_candidate_entries &&
         least_gain * reduced_cost(size, nodes) < full_cost();
}

bool DiscreteEquation::enrich_reduced_basis() {
  if (!use_reduced_basis(false)) return false;
  if (!reduced_) reduced_.emplace(matrices_.reduced_basis(sampling_));
  std::vector<Loads> loads;
  for (const Drive& drive : drives_) {
    if (!drive.field) loads.push_back(drive.loads);
  }
  response_.reset();
  return reduced_->enrich(pencil_, timetable_->rule(), loads);
}

bool DiscreteEquation::use_reduced_basis(bool wanted) {
  if (std::exchange(is_reduced_, wanted) != wanted) is_current_ = false;
  return try_to_update();
}

bool DiscreteEquation::set_numbers(std::span<const double> values) {
  if (!std::ranges::equal(values, stated_.numbers)) {
    stated_.numbers.assign(values.begin(), values.end());
    is_assembled_ = is_current_ = false;
    for (std::size_t k = 0; k < by_term_.size(); ++k) {
      if (equation().terms()[k].uses_numbers) by_term_[k].reset();
    }
  }
  return try_to_update();
}

bool DiscreteEquation::set_conductivity(std::span<const double> inputs) {
  update();
  response_.reset();
  const InputRange& range = conductivity_inputs();
  if (!matrices_.set_conductivity(inputs.subspan(range.first, range.count), pencil_)) return false;
  if (rounded_drift() > RationalRule::most_drift) return false;
  if (equation().has_flow()) timetable_ = timetable_for(drives_);
  return prepare(*timetable_);
}

Response& DiscreteEquation::response() {
  update();
  if (!response_) {
    response_.emplace(level_.space, sampling_, pencil_, drives_, timetable_, inputs_,
                      expected_columns_, is_reduced_ ? &reduced_.value() : nullptr);
  }
  return *response_;
}

FieldMap::TimeStepping DiscreteEquation::time_stepping() {
  update();
  // The bound fails where a flow enters through a boundary that is not fixed, or converges. The
  // terms then grow, and their errors with them.
  const RationalRule& rule = timetable_->rule();
  const bool is_stepped = equation().has_flow() && rule.terms() > 0 && pencil_.is_prepared(rule);
  const double error =
      timetable_->error() * (is_stepped ? std::max(1.0, growth_of_terms(pencil_, rule)) : 1);
  return {rule.terms() + 1,
          std::max(error, maker_->has_moving_shape() ? DriveMaker::moving_tolerance
                                                     : TimeFunctions::tolerance)};
}

Matrix DiscreteEquation::changes_of(ConstView inputs) {
  Matrix changes(inputs);
  add_to_columns(central_inputs_, changes, -1);
  shown_ = {.changes = changes.column(0)};
  return changes;
}

void DiscreteEquation::add_datum(View readings) const {
  for (const auto [row, form, time] : sampling_.readings) {
    for (double& value : readings.row(row)) value += datum() * sampling_.of_one[form];
  }
}

Vector DiscreteEquation::predict(std::span<const Coefficient> unknowns) {
  const auto& conductivity = equation().unknown_conductivity();
  if (conductivity && equation().has_flow() && !has_unknowns()) {
    matrices_.set_reference(unknowns[conductivity->unknown]);
    is_assembled_ = is_current_ = false;
  }
  update();
  Vector changes(central_inputs_.size());
  Vector readings(readout_.size(), NAN);
  for (int k = 0; k < std::ssize(inputs_); ++k) {
    const bool is_sampled = (conductivity && conductivity->unknown == k) ||
                            (!inputs_[k].knots.empty() && !is_expression(unknowns[k]));
    if (is_sampled) {
      std::ranges::copy(values_at(level_.mesh(), unknowns[k], sites_[k].all),
                        changes.begin() + inputs_[k].first);
    }
  }
  std::vector<Drive> drives = drives_for(unknowns, false);
  if (matrices_.has_classes()) {  // A given function need not be constant on them.
    std::vector<UnknownField> plain = fields_;
    plain[conductivity.value().unknown].classes = nullptr;
    DiscreteEquation exact(level_, stated_, readout_, plain);
    exact.set_tolerance(tolerance_);
    if (set_conductivity(changes)) readings = exact.predict(unknowns);
    shown_ = {std::move(drives), std::move(changes)};
    return readings;
  }
  if (conductivity && !set_conductivity(changes)) return readings;
  const std::shared_ptr<const Timetable> timetable = timetable_for(drives);
  if (!prepare(*timetable)) return readings;
  Response once(level_.space, sampling_, pencil_, drives, timetable, inputs_, 0);
  readings = once.offset();
  once.add(as_column(changes), as_writable_column(readings));
  add_datum(as_writable_column(readings));
  shown_ = {std::move(drives), std::move(changes)};
  return readings;
}

FieldMap::States DiscreteEquation::states(ConstView changes) {
  update();
  const int columns = 1 + changes.cols;
  Matrix all(static_cast<int>(central_inputs_.size()), block_width(columns));
  all.set_column(0, shown_.changes);
  if (changes.cols > 0) copy(changes, all.view().col_range(1, changes.cols));
  const std::vector<Drive>& drives = shown_.drives ? *shown_.drives : drives_;

  FieldMap::States result;
  if (!has_unknown_conductivity())
    result.weight =
        material(equation().options.conductivity.value().entries[0].field, Sign::positive);
  if (!prepare(*timetable_)) return result;
  const RationalRule& rule = timetable_->rule();
  if (rule.terms() == 0 && !equation().options.starts_steady) return result;
  for (const int experiment : sampling_.experiments) {
    const Loads loads = peak_loads(drives, inputs_, all, experiment);
    if (equation().has_flow() || equation().has_points()) {
      sketch_with_adjoints(pencil_, rule, sampling_, experiment, loads, columns, result);
    } else {
      sketch_by_poles(pencil_, rule, sampling_, loads, columns, result);
    }
  }
  return result;
}

}  // namespace eigenbayes::detail
