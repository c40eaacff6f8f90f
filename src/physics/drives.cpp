#include "physics/drives.hpp"

#include <cmath>

#include "core/error.hpp"
#include "fem/assembly.hpp"
#include "fem/integration.hpp"
#include "linalg/dense.hpp"
#include "physics/affine_matrix.hpp"

namespace eigenbayes::detail {
namespace {

using Place = Equation::Place;

Matrix column_of(const Vector& values) { return Matrix(as_column(values)); }

void add(const Drive& drive, Drive& to) {
  for (const auto member : Loads::members) {
    Matrix& sum = to.loads.*member;
    if (sum.cols() == 0) sum = Matrix((drive.loads.*member).rows(), (drive.loads.*member).cols());
    add_scaled(1, (drive.loads.*member).values(), sum.values());
  }
  add_scaled(1, drive.at_zero, to.at_zero);
}

}  // namespace

void Drive::scale(double factor) {
  for (const auto member : Loads::members) {
    for (double& entry : (loads.*member).values()) entry *= factor;
  }
  for (double& entry : at_zero) entry *= factor;
}

DriveMaker::DriveMaker(const Space& space, const Equation& equation, const Sampling& sampling,
                       TimeFunctions& functions, std::span<const std::optional<FieldRule>> rules)
    : space_(space),
      equation_(equation),
      sampling_(sampling),
      functions_(functions),
      rules_(rules) {
  if (equation.has_points()) locator_.emplace(space.mesh());
}

std::vector<Site> DriveMaker::initial_points() const {
  std::vector<Site> points;
  for (const Sampling::Reading& reading : sampling_.at_zero()) {
    if (sampling_.readout.is_point(reading.form))
      points.push_back(sampling_.readout.points[reading.form]);
  }
  return points;
}

Drive DriveMaker::integrate(const Equation::Term& term, const Medium& medium,
                            const Coefficient& shape) const {
  Drive drive;
  if (term.place == Place::source) {
    drive.loads.force = column_of(load_vector(space_, shape));
  } else if (term.place == Place::point) {
    const PointSource& source = equation_.experiment_of(term).points[term.part];
    const std::vector<Site> sites = locate_source(locator_.value(), space_.mesh(),
                                                  equation_.at(source, medium.numbers), source);
    drive.loads.force = Matrix(space_.size(), 1);
    space_.evaluation(sites).add_transposed(as_column(values_at(space_.mesh(), shape, sites)),
                                            drive.loads.force);
    space_.layout().sum_shared(drive.loads.force);
  } else if (term.place == Place::boundary) {
    const Boundary only = medium.boundary.with_value(term.part, shape);
    if (equation_.experiment_of(term).boundary.conditions[term.part].kind ==
        BoundaryKind::dirichlet) {
      drive.loads.lift = column_of(only.values_on({BoundaryKind::dirichlet}));
    } else {
      drive.loads.force = column_of(only.flux_load());
    }
  } else {
    drive.loads.start = column_of(load_vector(space_, medium.capacity * shape));
    const Vector at_points = values_at(space_.mesh(), shape, initial_points());
    auto next = at_points.begin();
    for (const Sampling::Reading& reading : sampling_.at_zero()) {
      // The ranks' parts of an integral are summed later.
      drive.at_zero.push_back(
          sampling_.readout.is_point(reading.form)
              ? *next++
              : integral(space_, sampling_.readout.weight_of(reading.form) * shape) /
                    space_.comm().size());
    }
  }
  return drive;
}

/// The field's sites are the rule's, followed by the points that are read at t = 0.
SparseRows DriveMaker::initial_forms(const FieldRule& rule, const Coefficient& slope) const {
  const Vector slopes = values_at(space_.mesh(), slope, initial_points());
  SparseRows forms;
  int point = 0;
  for (const Sampling::Reading& reading : sampling_.at_zero()) {
    if (sampling_.readout.is_point(reading.form)) {
      forms.add(static_cast<int>(rule.sites().size()) + point, slopes[point]);
      ++point;
    } else {
      const Vector weights = rule.weights_for(sampling_.readout.weight_of(reading.form) * slope);
      for (int s = 0; s < std::ssize(weights); ++s) forms.add(s, weights[s]);
    }
    forms.end_row();
  }
  return forms;
}

std::shared_ptr<const FieldLoads> DriveMaker::field_loads(const Equation::Term& term,
                                                          const Medium& medium,
                                                          const Coefficient& slope) const {
  const FieldRule& rule = rules_[term.unknown].value();
  if (term.place == Place::boundary) {
    const BoundaryKind kind = equation_.experiment_of(term).boundary.conditions[term.part].kind;
    if (kind == BoundaryKind::dirichlet) {
      return std::make_shared<FieldLoads>(
          space_, medium.boundary.with_value(term.part, slope).values_on({kind}));
    }
    return std::make_shared<FieldLoads>(rule, &Loads::force, slope,
                                        assemble_signed(slope, [&](const Coefficient& density) {
                                          return medium.boundary.flux_matrix(term.part, density);
                                        }));
  }
  const bool is_initial = term.place == Place::initial;
  const Coefficient density = is_initial ? medium.capacity * slope : slope;
  const Expression& stated = term.shape.everywhere;
  Vector mass;
  if (is_initial && stated.is_constant() && stated({}) == 1) {
    mass = medium.mass;
  } else if (rule.is_nodal()) {
    mass = assemble_signed(
        density, [&](const Coefficient& part) { return assemble(space_, Form::mass, part); });
  }
  auto loads = std::make_shared<FieldLoads>(rule, is_initial ? &Loads::start : &Loads::force,
                                            density, std::move(mass));
  if (is_initial) loads->at_zero = initial_forms(rule, slope);
  return loads;
}

std::vector<Drive> DriveMaker::of(const Equation::Term& term, const Medium& medium,
                                  const Coefficient* value) {
  const auto has_extent = [&](Extent extent) {
    return term.unknown != Equation::known &&
           equation_.options.unknowns[term.unknown].extent == extent;
  };
  const bool is_on_body = has_extent(Extent::body);
  TimeFunctions::Product signal{term.signal};
  if (value != nullptr && has_extent(Extent::time)) signal.push_back(value->expressions.at(0));

  // Numbers may have kept the shape from being separated before.
  Field shape = equation_.at(term.shape, medium.numbers);
  const Expression whole = std::exchange(term.part_of(shape), Expression(0));
  std::optional<std::vector<Expression::Term>> parts{{{whole, Expression(1)}}};
  if (equation_.uses_time(whole)) parts = whole.separate(equation_.time_names());
  if (!parts && is_on_body) {
    refuse(
        "{} multiplies {} by a shape that moves. Write that as a sum of products of a function "
        "of the place and one of time.",
        shape.origin, equation_.options.unknowns[term.unknown].name);
  }
  std::vector<Drive> drives;
  if (!parts) drives = moving(term, medium, shape, whole, signal);
  for (const auto& [in_space, in_time] : parts.value_or(std::vector<Expression::Term>())) {
    term.part_of(shape) = in_space;
    const Coefficient bound = bind(shape, space_.mesh().local());
    Drive& drive = drives.emplace_back(is_on_body && value == nullptr
                                           ? Drive{.field = field_loads(term, medium, bound)}
                                       : is_on_body ? integrate(term, medium, bound * *value)
                                                    : integrate(term, medium, bound));
    if (term.place == Place::initial) continue;
    TimeFunctions::Product factors = signal;
    factors.push_back(in_time);
    drive.signal = functions_.signal(factors, shape.origin);
  }
  for (Drive& drive : drives) {
    drive.experiment = term.experiment;
    drive.unknown = value == nullptr ? term.unknown : Equation::known;
    if (value != nullptr && has_extent(Extent::constant)) drive.scale(value->at({}));
  }
  return drives;
}

// The loads at the sampled times are orthogonalised as they come, and the signals are their
// coefficients.
std::vector<Drive> DriveMaker::moving(const Equation::Term& term, const Medium& medium, Field shape,
                                      const Expression& whole,
                                      const TimeFunctions::Product& signal) {
  has_moving_shape_ = true;
  const Layout& layout = space_.layout();
  const auto owned = [&](const Matrix& load) { return load.values().first(layout.owned()); };
  Matrix Loads::*member = &Loads::force;
  std::vector<Matrix> basis;
  double largest = 0;
  const auto coefficients = [&](double t) {
    term.part_of(shape) = functions_.at(whole, t);
    Loads loads = integrate(term, medium, bind(shape, space_.mesh().local())).loads;
    if (loads.lift.cols() > 0) member = &Loads::lift;
    Matrix& load = loads.*member;
    largest = std::max(largest, std::sqrt(layout.dots(load, load)[0]));
    Vector all(basis.size());
    for (int pass = 0; pass < 2; ++pass) {
      Vector along;
      for (const Matrix& known : basis) along.push_back(dot(owned(known), owned(load)));
      space_.comm().sum_in_place(along);
      for (std::size_t k = 0; k < basis.size(); ++k)
        add_scaled(-along[k], basis[k].values(), load.values());
      add_scaled(1, along, all);
    }
    constexpr double margin = 0.03;  // so that what is dropped does not look like a rough signal
    const double rest = std::sqrt(layout.dots(load, load)[0]);
    if (rest <= margin * moving_tolerance * largest) return all;
    for (double& entry : load.values()) entry /= rest;
    basis.push_back(std::move(load));
    all.push_back(rest);
    return all;
  };
  std::vector<Drive> drives;
  for (Signal& found :
       functions_.signals(signal, whole, coefficients, moving_tolerance, shape.origin)) {
    Drive drive{.signal = std::make_shared<const Signal>(std::move(found))};
    drive.loads.*member = std::move(basis[drives.size()]);
    drives.push_back(std::move(drive));
  }
  return drives;
}

std::vector<Drive> DriveMaker::of_datum(double datum, const Medium& medium, const Vector& losses) {
  if (datum == 0) return {};
  const int nodes = space_.size();
  std::vector<Drive> drives{{.loads = {Matrix(nodes, 1), Matrix(nodes, 1), {}},
                             .signal = functions_.signal({Expression(1), Expression(1)}, "")}};
  add_scaled(-datum, losses, drives[0].loads.force.values());
  const std::vector<bool> fixed = medium.boundary.nodes_on({BoundaryKind::dirichlet});
  for (int node = 0; node < nodes; ++node) drives[0].loads.lift(node, 0) = fixed[node] ? -datum : 0;
  if (equation_.options.starts_steady) return drives;
  Drive& start = drives.emplace_back();
  start.loads.start =
      column_of(load_vector(space_, medium.capacity * Coefficient::constant(-datum)));
  for (const Sampling::Reading& reading : sampling_.at_zero())
    start.at_zero.push_back(-datum * sampling_.of_one[reading.form]);
  return drives;
}

std::vector<Drive> merged(std::vector<Drive> drives, std::span<const int> experiments) {
  std::vector<Drive> sums;
  const auto like = [&](const Drive& drive, int experiment) {
    return std::ranges::find_if(sums, [&](const Drive& other) {
      return !drive.field && other.unknown == drive.unknown && other.signal == drive.signal &&
             other.experiment == experiment;
    });
  };
  std::ranges::stable_partition(
      drives, [](const Drive& one) { return one.experiment != every_experiment; });
  for (Drive& drive : drives) {
    const auto has_like = [&](int experiment) { return like(drive, experiment) != sums.end(); };
    if (drive.experiment == every_experiment && !experiments.empty() &&
        std::ranges::all_of(experiments, has_like)) {
      for (const int experiment : experiments) add(drive, *like(drive, experiment));
    } else if (has_like(drive.experiment)) {
      add(drive, *like(drive, drive.experiment));
    } else {
      sums.push_back(std::move(drive));
    }
  }
  return sums;
}

std::vector<Site> locate_source(const Locator& locator, const DistributedMesh& mesh, const Point& x,
                                const PointSource& source) {
  // As far as a sensor may lie outside a polygon that stands for a curve.
  constexpr Locator::Reach reach{.distance = 1e-2, .cell_sizes = 0.02};
  if (std::isfinite(norm(x))) {
    Located found =
        locator.locate({&x, 1}, {reach.distance * mesh.bounds().diameter(), reach.cell_sizes});
    if (found.outside.empty()) return std::move(found.sites);
  }
  refuse(
      "{} is {}, which lies outside the domain. The mesh spans {} to {}. Correct it, or check the "
      "units.",
      source.origin, format_point(x, mesh.dim()), format_point(mesh.bounds().lower, mesh.dim()),
      format_point(mesh.bounds().upper, mesh.dim()));
}

}  // namespace eigenbayes::detail
