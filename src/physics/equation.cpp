#include "physics/equation.hpp"

#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

bool field_uses(const Field& field, std::string_view name) {
  return std::ranges::any_of(field.expressions(),
                             [&](const Expression& part) { return part.uses(name); });
}

/// A point's coordinates, which like a material may use only numbers.
std::vector<Field> coordinates_of(const PointSource& source) {
  std::vector<Field> fields(source.at.size());
  for (std::size_t k = 0; k < fields.size(); ++k) {
    fields[k].everywhere = source.at[k];
    fields[k].origin = source.origin;
  }
  return fields;
}

/// All but the conductivity.
std::vector<Field> materials_of(const EquationOptions& options) {
  std::vector<Field> fields = options.velocity;
  fields.insert(fields.end(), {options.capacity, options.reaction});
  for (const Experiment& experiment : options.experiments) {
    for (const BoundaryCondition& condition : experiment.boundary.conditions)
      fields.push_back(condition.transfer);
    for (const PointSource& source : experiment.points)
      std::ranges::copy(coordinates_of(source), std::back_inserter(fields));
  }
  return fields;
}

std::vector<Field> inputs_of(const Experiment& experiment) {
  std::vector<Field> fields{experiment.source};
  for (const BoundaryCondition& condition : experiment.boundary.conditions)
    fields.push_back(condition.value);
  for (const PointSource& source : experiment.points) fields.push_back(source.strength);
  return fields;
}

std::vector<Field> inputs_of(const EquationOptions& options) {
  std::vector<Field> fields;
  if (options.initial) fields.push_back(*options.initial);
  for (const Experiment& experiment : options.experiments)
    std::ranges::move(inputs_of(experiment), std::back_inserter(fields));
  return fields;
}

bool any_uses(const std::vector<Field>& fields, std::string_view name) {
  return std::ranges::any_of(fields, [&](const Field& field) { return field_uses(field, name); });
}

bool tensor_uses(const Tensor& tensor, std::string_view name) {
  return std::ranges::any_of(
      tensor.entries, [&](const Tensor::Entry& entry) { return field_uses(entry.field, name); });
}

bool any_material_uses(const EquationOptions& options, std::string_view name) {
  return any_uses(materials_of(options), name) ||
         (options.conductivity && tensor_uses(*options.conductivity, name));
}

/// The first of the unknowns that an expression uses, or null.
const std::string* unknown_in(const Expression& expression, const EquationOptions& options) {
  for (const EquationOptions::Unknown& unknown : options.unknowns) {
    if (expression.uses(unknown.name)) return &unknown.name;
  }
  return nullptr;
}

}  // namespace

bool Experiment::uses(std::string_view variable) const {
  return any_uses(inputs_of(*this), variable);
}

bool EquationOptions::uses(std::string_view name) const {
  return any_material_uses(*this, name) || any_uses(inputs_of(*this), name);
}

bool EquationOptions::is_linear_in(const std::string& name) const {
  if (any_material_uses(*this, name)) return false;
  for (const Field& field : inputs_of(*this)) {
    for (const Expression& part : field.expressions()) {
      const std::optional<Expression::Line> line = part.linear_in(name);
      if (!line || unknown_in(line->slope, *this) != nullptr) return false;
    }
  }
  return true;
}

Equation::Equation(EquationOptions stated) : options(std::move(stated)), time_names_{"t"} {
  time_names_.insert(time_names_.end(), options.histories.begin(), options.histories.end());
  split_conductivity();
  for (const Field& field : materials_of(options))
    check_material(field, "Of the unknowns, only a number may stand here.");
  const bool has_mass_numbers = uses_numbers(options.capacity);
  if (options.initial) {
    add_terms(Place::initial, every_experiment, 0, *options.initial, has_mass_numbers);
  } else if (!options.starts_steady) {
    terms_.push_back(
        {Place::initial, every_experiment, 0, Field(1), 0, Expression(1), 0, has_mass_numbers});
  }
  for (int number = 0; number < std::ssize(options.experiments); ++number) add_experiment(number);
}

// An input on which all experiments agree is taken from the first, and is solved for once.
void Equation::add_experiment(int number) {
  const Experiment& own = options.experiments[number];
  const auto add = [&](Place place, int part, const Field& field, bool load_uses_numbers,
                       const auto& key_of) {
    const bool is_shared = std::ranges::all_of(
        options.experiments, [&](const Experiment& other) { return key_of(other) == key_of(own); });
    if (!is_shared || number == 0)
      add_terms(place, is_shared ? every_experiment : number, part, field, load_uses_numbers);
  };
  add(Place::source, 0, own.source, false, [](const Experiment& one) { return one.source.key(); });
  for (int part = 0; const BoundaryCondition& condition : own.boundary.conditions) {
    add(Place::boundary, part, condition.value, uses_numbers(condition.transfer),
        [part](const Experiment& one) {
          return BoundaryOptions{{one.boundary.conditions[part]}}.key(true);
        });
    ++part;
  }
  for (int point = 0; const PointSource& source : own.points) {
    for (const EquationOptions::Unknown& unknown : options.unknowns) {
      if (unknown.extent != Extent::body || !field_uses(source.strength, unknown.name)) continue;
      refuse("{} uses the field {}. A strength may use numbers and histories.",
             source.strength.origin, unknown.name);
    }
    add_terms(Place::point, number, point++, source.strength, moves(source));
  }
}

void Equation::check_material(const Field& field, const char* allowed) const {
  for (const std::string& name : time_names_) {
    if (field_uses(field, name)) {
      refuse(
          "{} uses {}, but materials, velocities, places and transfer coefficients stay constant "
          "in time. Only the sources and the boundary's values may change.",
          field.origin, name);
    }
  }
  for (const Expression& part : field.expressions()) {
    if (const std::string* name = unknown_in(part, options))
      refuse("{} uses the unknown {}. {}", field.origin, *name, allowed);
  }
}

void Equation::split_conductivity() {
  if (!options.conductivity) {
    conductivity_ = {0, Tensor(Field(0)), Tensor(Field(1))};
    return;
  }
  const Tensor& tensor = *options.conductivity;
  constexpr const char* allowed =
      "A conductivity may use numbers, and one unknown field linearly, as in \"2 * a\".";
  for (int k = 0; k < std::ssize(options.unknowns) && !conductivity_; ++k) {
    const auto& [name, extent] = options.unknowns[k];
    if (extent != Extent::body || !tensor_uses(tensor, name)) continue;
    const auto part = [&, variable = name](Expression Expression::Line::*member) {
      return tensor.transformed([&](const Field& field) {
        return field.transformed([&](const Expression& expression) {
          const std::optional<Expression::Line> line = expression.linear_in(variable);
          if (!line) refuse("{} is not linear in {}. {}", field.origin, variable, allowed);
          return *line.*member;
        });
      });
    };
    conductivity_ = {k, part(&Expression::Line::offset), part(&Expression::Line::slope)};
  }
  for (const Tensor& part : conductivity_ ? std::vector{conductivity_->offset, conductivity_->slope}
                                          : std::vector{tensor}) {
    for (const Tensor::Entry& entry : part.entries) check_material(entry.field, allowed);
  }
}

void Equation::add_terms(Place place, int experiment, int part, const Field& field,
                         bool load_uses_numbers) {
  const std::vector<Expression> expressions = field.expressions();
  Term model{place, experiment,
             part,  field.transformed([](const Expression&) { return Expression(0); }),
             0,     Expression(1),
             known, load_uses_numbers};
  for (Expression rest : expressions) {
    const bool is_timeless = place == Place::initial || !options.has_time;
    if (is_timeless && uses_time(rest)) {
      refuse("{} cannot use t or a history, since {}.", field.origin,
             options.has_time ? "it is the state at t = 0" : "this model is steady");
    }
    for (model.unknown = 0; model.unknown < std::ssize(options.unknowns); ++model.unknown) {
      const auto& [name, extent] = options.unknowns[model.unknown];
      if (!rest.uses(name)) continue;
      if (conductivity_ && conductivity_->unknown == model.unknown)
        refuse("{} uses {}, which is the conductivity and may stand nowhere else.", field.origin,
               name);
      if (is_timeless && extent == Extent::time)
        refuse("{} cannot use the history {}, which may stand only where t may.", field.origin,
               name);
      const std::optional<Expression::Line> line = rest.linear_in(name);
      if (!line) {
        refuse(
            "{} is not linear in {}. An unknown field or history may only be added, and multiplied "
            "by numbers and known things. To keep it positive, give it link = \"exp\".",
            field.origin, name);
      }
      if (const std::string* other = unknown_in(line->slope, options)) {
        refuse("{} multiplies {} by {}. Each term may hold only one unknown field or history.",
               field.origin, name, *other);
      }
      add_terms(model, line->slope);
      rest = line->offset;
    }
    model.unknown = known;
    add_terms(model, rest);
    ++model.region;
  }
}

void Equation::add_terms(const Term& model, const Expression& expression) {
  if (expression.is_constant() && expression({}) == 0) return;
  std::optional<std::vector<Expression::Term>> parts;
  if (uses_time(expression)) parts = expression.separate(time_names_);
  for (const auto& [shape, signal] :
       parts.value_or(std::vector<Expression::Term>{{expression, Expression(1)}})) {
    Term& term = terms_.emplace_back(model);
    term.part_of(term.shape) = shape;
    term.signal = signal;
    if (uses_time(shape) && uses_numbers(term.shape)) {
      if (const auto split = shape.separate(options.numbers); split && split->size() == 1) {
        const auto& [rest, factor] = split->front();
        term.part_of(term.shape) = rest;
        term.factor = factor;
      }
    }
    term.uses_numbers = term.uses_numbers || uses_numbers(term.shape);
  }
}

bool Equation::uses_numbers(const Field& field) const {
  return std::ranges::any_of(options.numbers,
                             [&](const std::string& name) { return field_uses(field, name); });
}

bool Equation::uses_time(const Expression& expression) const {
  return std::ranges::any_of(time_names_,
                             [&](const std::string& name) { return expression.uses(name); });
}

bool Equation::has_points() const {
  return std::ranges::any_of(terms_, [](const Term& term) { return term.place == Place::point; });
}

bool Equation::moves(const PointSource& source) const {
  return std::ranges::any_of(coordinates_of(source),
                             [&](const Field& axis) { return uses_numbers(axis); });
}

bool Equation::stands_in(int unknown, Place place) const {
  return std::ranges::any_of(
      terms_, [&](const Term& term) { return term.unknown == unknown && term.place == place; });
}

bool Equation::stands_in_a_fixed_value(int unknown) const {
  return std::ranges::any_of(terms_, [&](const Term& term) {
    return term.unknown == unknown && term.place == Place::boundary &&
           experiment_of(term).boundary.conditions[term.part].kind == BoundaryKind::dirichlet;
  });
}

Expression Equation::at(Expression expression, std::span<const double> numbers) const {
  for (std::size_t k = 0; k < options.numbers.size(); ++k) {
    if (expression.uses(options.numbers[k]))
      expression = expression.with(options.numbers[k], numbers[k]);
  }
  return expression;
}

Field Equation::at(const Field& field, std::span<const double> numbers) const {
  return field.transformed([&](const Expression& part) { return at(part, numbers); });
}

Tensor Equation::at(const Tensor& tensor, std::span<const double> numbers) const {
  return tensor.transformed([&](const Field& field) { return at(field, numbers); });
}

Point Equation::at(const PointSource& source, std::span<const double> numbers) const {
  Point place{};
  for (std::size_t k = 0; k < source.at.size(); ++k) place[k] = at(source.at[k], numbers)({});
  return place;
}

}  // namespace eigenbayes::detail
