#include "physics/equation_matrices.hpp"

#include <numeric>

#include "core/error.hpp"
#include "fem/integration.hpp"

namespace eigenbayes::detail {
namespace {

bool uses_numbers(const Equation& equation, const Tensor& tensor) {
  return std::ranges::any_of(tensor.entries, [&](const Tensor::Entry& entry) {
    return equation.uses_numbers(entry.field);
  });
}

}  // namespace

TensorCoefficient conductivity_at(const Equation& equation, std::span<const double> numbers,
                                  const Coefficient& unknown, const Mesh& mesh) {
  const auto bound = [&](const Tensor& tensor) { return bind(equation.at(tensor, numbers), mesh); };
  const std::optional<Tensor>& stated = equation.options.conductivity;
  const auto& line = equation.unknown_conductivity();
  if (!line) return positive_definite(bound(stated.value()), mesh.dim(), stated.value().origin);
  const auto sum = [offset = bound(line->offset), slope = bound(line->slope),
                    unknown](const Site& site) {
    Frame matrix = offset(site);
    const Frame part = slope(site);
    const double value = unknown.at(site);
    for (int k = 0; k < 3; ++k) matrix.columns[k] = matrix.columns[k] + value * part.columns[k];
    return matrix;
  };
  return positive_definite(sum, mesh.dim(), stated ? stated->origin : "The conductivity");
}

EquationMatrices::EquationMatrices(const Level& level, const Equation& equation,
                                   const BoundaryOptions& conditions)
    : level_(level), equation_(equation), conditions_(conditions) {}

Coefficient EquationMatrices::bound(const Field& field, std::span<const double> numbers,
                                    Sign sign) const {
  return bind(equation_.at(field, numbers), level_.mesh().local(), sign);
}

// A tensor's slope goes into the matrix, site by site, and so may vary within a class.
const std::vector<Site>& EquationMatrices::place_conductivity(const UnknownField* field) {
  const std::vector<Site> all = conduction_sites(level_.space);
  const auto& [unknown, offset, slope] = equation_.unknown_conductivity().value();
  const auto is_uniform = [](const Field& part) {
    return part.by_region.empty() && part.everywhere.is_constant();
  };
  has_classes_ =
      field != nullptr && field->classes &&
      (!slope.is_scalar() || (is_uniform(offset.scalar()) && is_uniform(slope.scalar())));
  classes_.resize(all.size());
  std::iota(classes_.begin(), classes_.end(), 0);
  if (has_classes_) classes_ = field->classes(all);
  sites_ = one_site_of_each(all, classes_);
  if (field != nullptr) reference_ = field->centre;
  return sites_;
}

void EquationMatrices::assemble_pieces() {
  const EquationOptions& options = equation_.options;
  const Space& space = level_.space;
  Pieces pieces{{space, equation_}, {space, equation_}, {space, equation_}};
  const auto of_form = [&space](Form form) {
    return [&space, form](const Coefficient& coefficient) {
      return detail::assemble(space, form, coefficient);
    };
  };
  if (options.has_time) pieces.mass.add(options.capacity, Sign::positive, of_form(Form::mass));
  const auto& line = equation_.unknown_conductivity();
  const Tensor& known = line ? line->offset : options.conductivity.value();
  if (known.is_scalar() && !line)
    pieces.conduction.add(known.scalar(), Sign::positive, of_form(Form::stiffness));
  for (std::size_t k = 0; k < known.entries.size() && !known.is_scalar(); ++k) {
    const Tensor::Entry& entry = known.entries[k];
    pieces.conduction.add(entry.field, entry.is_diagonal() && !line ? Sign::positive : Sign::any,
                          [&space, &entry](const Coefficient& coefficient) {
                            return assemble_tensor_entry(space, entry.row, entry.column,
                                                         coefficient);
                          });
  }
  pieces.losses.add(options.reaction, Sign::non_negative, of_form(Form::mass));
  for (int part = 0; const BoundaryCondition& condition : conditions_.conditions) {
    pieces.losses.add(condition.transfer, Sign::non_negative,
                      [this, part](const Coefficient& transfer) {
                        return level_.boundary.part_matrix(part, transfer);
                      });
    ++part;
  }
  pieces_.emplace(std::move(pieces));
}

void EquationMatrices::shape_conductivity(std::span<const double> numbers) {
  const auto& [unknown, offset, slope] = equation_.unknown_conductivity().value();
  const DistributedMesh& mesh = level_.mesh();
  if (slope.is_scalar()) {
    offsets_ = values_at(mesh, bound(offset.scalar(), numbers), sites_);
    slopes_ = values_at(mesh, bound(slope.scalar(), numbers), sites_);
    if (!conductivity_) conductivity_ = make_conductivity_matrix(level_.space, classes_);
    return;
  }
  if (conductivity_ && !uses_numbers(equation_, slope)) return;
  offsets_.assign(sites_.size(), 0);
  slopes_.assign(sites_.size(), 1);
  std::vector<Frame> roots;
  mesh.comm().together([&, &tensor = slope] {
    const TensorCoefficient shape = bind(equation_.at(tensor, numbers), mesh.local());
    for (const Site& site : conduction_sites(level_.space)) {
      const std::optional<Frame> root = root_of(shape(site));
      if (!root) {
        refuse(
            "{} would fall in some direction at {} as its unknown rises. Check the signs, and "
            "the sizes of the entries off the diagonal.",
            tensor.origin, format_point(site.x, mesh.dim()));
      }
      roots.push_back(*root);
    }
  });
  conductivity_ = make_conductivity_matrix(level_.space, classes_, roots);
}

void EquationMatrices::add_flow(std::span<const double> numbers) {
  const EquationOptions& options = equation_.options;
  const bool is_unknown = equation_.unknown_conductivity().has_value();
  if (is_unknown && !reference_) return;  // A prediction will bring one.
  const bool may_change = is_unknown || equation_.uses_numbers(options.capacity) ||
                          uses_numbers(equation_, options.conductivity.value()) ||
                          std::ranges::any_of(options.velocity, [&](const Field& one) {
                            return equation_.uses_numbers(one);
                          });
  const Coefficient reference = reference_.value_or(Coefficient::constant(0));
  if (!advection_ || may_change) {
    Flow flow{{},
              bound(options.capacity, numbers, Sign::positive),
              conductivity_at(equation_, numbers, reference, level_.mesh().local())};
    for (const Field& along : options.velocity) flow.velocity.push_back(bound(along, numbers));
    advection_ = assemble_advection(level_.space, flow);
  }
  add_scaled(1, advection_->entries, stiffness_);
  drift_ = advection_->drift;
  at_reference_ = values_at(level_.mesh(), reference, sites_);
  for (std::size_t s = 0; s < sites_.size(); ++s)
    at_reference_[s] = offsets_[s] + slopes_[s] * at_reference_[s];
}

void EquationMatrices::assemble(std::span<const double> numbers, Pencil& pencil) {
  if (!pieces_) assemble_pieces();
  const Pieces& pieces = pieces_.value();
  const bool is_unknown = equation_.unknown_conductivity().has_value();
  stiffness_ = pieces.losses.at(numbers);
  losses_ = level_.family().multiply(stiffness_, Vector(level_.space.size(), 1.0));
  add_scaled(1, pieces.conduction.at(numbers), stiffness_);
  if (is_unknown) {
    shape_conductivity(numbers);
  } else if (const Tensor& tensor = equation_.options.conductivity.value();
             std::ssize(tensor.entries) > std::max(tensor.axes, 1) &&
             uses_numbers(equation_, tensor)) {
    // The pieces see to the diagonal's sign, and only the whole shows whether it is definite.
    const Mesh& mesh = level_.mesh().local();
    const TensorCoefficient whole = conductivity_at(equation_, numbers, {}, mesh);
    level_.space.comm().together([&] {
      for (const Site& site : sites_in_every_cell(mesh, {mesh.reference().centre()})) whole(site);
    });
  }
  if (equation_.has_flow()) add_flow(numbers);
  pencil.set(equation_.options.has_time ? pieces.mass.at(numbers) : Vector(),
             is_unknown ? Vector() : std::exchange(stiffness_, {}), losses_, equation_.has_flow());
}

bool EquationMatrices::set_conductivity(std::span<const double> values, Pencil& pencil) {
  Vector a = offsets_;
  for (std::size_t s = 0; s < a.size(); ++s) a[s] += slopes_[s] * values[s];
  const Comm& comm = level_.space.comm();
  if (comm.any(!are_conductivities(a))) return false;
  Vector entries(stiffness_.size());
  conductivity_->assemble(as_column(a), as_writable_column(entries));
  add_scaled(1, stiffness_, entries);
  pencil.set_stiffness(std::move(entries));
  if (advection_) {
    double fall = 1;
    for (std::size_t s = 0; s < a.size(); ++s) fall = std::max(fall, at_reference_[s] / a[s]);
    drift_ = comm.max(fall) * advection_->drift;
  }
  return true;
}

bool EquationMatrices::is_affine() const {
  const auto& [mass, conduction, losses] = pieces_.value();
  return !equation_.has_flow() && !equation_.unknown_conductivity() && mass.is_affine() &&
         conduction.is_affine() && losses.is_affine();
}

ReducedBasis EquationMatrices::reduced_basis(const Sampling& sampling) const {
  const auto& [mass, conduction, losses] = pieces_.value();
  return {level_.space, level_.family(), sampling, mass, {&conduction, &losses}};
}

}  // namespace eigenbayes::detail
