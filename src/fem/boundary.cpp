#include "fem/boundary.hpp"

#include "core/error.hpp"
#include "fem/assembly.hpp"
#include "fem/integration.hpp"
#include "fem/sampled_basis.hpp"
#include "linalg/solver.hpp"

namespace eigenbayes::detail {

std::string BoundaryOptions::key(bool values) const {
  std::string text;
  for (const BoundaryCondition& condition : conditions) {
    text += condition.part + '\0' + std::to_string(static_cast<int>(condition.kind)) +
            condition.transfer.key() + (values ? condition.value.key() : "");
  }
  return text;
}

std::vector<int> BoundaryOptions::condition_of_labels(const Mesh& mesh) const {
  std::vector<std::string> names;
  names.reserve(conditions.size());
  for (const BoundaryCondition& condition : conditions) names.push_back(condition.part);
  return match_groups(names, mesh.boundaries, origin, "boundary");
}

Boundary::Boundary(const Space& space, const BoundaryOptions& options) : space_(space) {
  const Mesh& mesh = space.mesh().local();
  for (const BoundaryCondition& condition : options.conditions) {
    parts_.push_back({condition.kind, bind(condition.value, mesh),
                      bind(condition.transfer, mesh, Sign::non_negative)});
    homogeneous_ = homogeneous_ && condition.value.is_zero();
  }
  const std::vector<int> part_of = options.condition_of_labels(mesh);
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    for (int f = 0; f < mesh.reference().facet_count(); ++f) {
      const int label = mesh.cell_facets(cell)[f];
      if (label != interior_facet) facets_.push_back({cell, f, part_of[label]});
    }
  }
}

Matrix Boundary::nodal_sums(BoundaryKind kind, std::optional<double> datum) const {
  const Mesh& mesh = space_.mesh().local();
  Matrix sums(space_.size(), 2);
  space_.comm().together([&] {
    CellMap map(mesh);
    for (const Facet& facet : facets_) {
      const Part& part = parts_[facet.part];
      if (part.kind != kind) continue;
      map.select(facet.cell);
      for (const int n : space_.facet_nodes(facet.number)) {
        const int node = space_.cell_nodes(facet.cell)[n];
        sums(node, 1) += 1;
        if (!datum) continue;
        const Point& xi = space_.element().nodes()[n];
        sums(node, 0) += part.value.at({facet.cell, xi, map(xi).x}) - *datum;
      }
    }
  });
  space_.layout().sum_shared(sums);
  return sums;
}

std::vector<bool> Boundary::nodes_on(Kinds kinds) const {
  std::vector<bool> marked(space_.size());
  for (const BoundaryKind kind : kinds) {
    const Matrix counts = nodal_sums(kind, std::nullopt);
    for (int node = 0; node < space_.size(); ++node)
      marked[node] = marked[node] || counts(node, 1) > 0;
  }
  return marked;
}

Vector Boundary::values_on(Kinds kinds, double datum) const {
  Vector values(space_.size());
  for (auto kind = std::rbegin(kinds); kind != std::rend(kinds); ++kind) {
    const Matrix sums = nodal_sums(*kind, datum);
    for (int node = 0; node < space_.size(); ++node) {
      if (sums(node, 1) > 0) values[node] = sums(node, 0) / sums(node, 1);
    }
    if (has_features(*kind)) project(*kind, datum, values);
  }
  return values;
}

std::optional<double> Boundary::datum() const {
  for (const BoundaryKind kind : {BoundaryKind::dirichlet, BoundaryKind::robin}) {
    const Matrix sums = nodal_sums(kind, 0);
    Interval range{infinity, -infinity};
    for (int node = 0; node < space_.size(); ++node) {
      if (sums(node, 1) > 0) range = join(range, Interval::at(sums(node, 0) / sums(node, 1)));
    }
    range = {space_.comm().min(range.lower), space_.comm().max(range.upper)};
    if (range.lower <= range.upper) return std::clamp(0.0, range.lower, range.upper);
  }
  return std::nullopt;
}

std::vector<CellOrFacet> Boundary::facets_of(const Part& part) const {
  std::vector<CellOrFacet> places;
  for (const Facet& facet : facets_) {
    if (&parts_[facet.part] == &part) places.push_back({facet.cell, facet.number});
  }
  return places;
}

bool Boundary::has_features(BoundaryKind kind) const {
  const Mesh& mesh = space_.mesh().local();
  bool found = false;
  for (const Part& part : parts_) {
    if (part.kind != kind || part.value.constant_by_region || mesh.dim() == 1) continue;
    PatchProbe probe(mesh, part.value);
    for (const auto [cell, facet] : facets_of(part)) {
      probe.select(cell);
      const Patch patch = Patch::of(mesh.reference(), facet);
      found = found || !probe.enclose(patch, PatchProbe::Sides::closed).features.empty();
    }
  }
  return space_.comm().any(found);
}

// The state inside is an integral of the values against a smooth kernel, which their projection
// keeps.
void Boundary::project(BoundaryKind kind, double datum, Vector& values) const {
  Vector mass(space_.pattern().entries());
  Vector load(space_.size());
  for (const Part& part : parts_) {
    if (part.kind != kind) continue;
    add_part_products(part, Coefficient::constant(1), mass);
    add_part_load(part, part.value - Coefficient::constant(datum), load);
  }
  space_.layout().sum_shared(as_writable_column(load));
  std::vector<bool> elsewhere = nodes_on({kind});
  elsewhere.flip();
  const SystemFamily family(space_.layout(), space_.pattern(), elsewhere, SolverKind::direct, 1);
  const std::unique_ptr<Solver> solver = family.make_solver();
  if (!solver->factorise(mass))
    fail("the boundary's mass matrix is singular. Check the mesh for flat facets.");
  solver->solve(as_writable_column(load));
  for (int node = 0; node < space_.size(); ++node) {
    if (!elsewhere[node]) values[node] = load[node];
  }
}

void Boundary::add_part_load(const Part& part, const Coefficient& field, Vector& load) const {
  SampledBasis basis(space_);
  sample_field(space_, field, facets_of(part), Integrand::load, [&](const FieldSamples& samples) {
    add_load(space_, samples, basis.at(samples), load);
  });
}

void Boundary::add_part_products(const Part& part, const Coefficient& field,
                                 std::span<double> entries) const {
  SampledBasis basis(space_);
  Assembler assembler(space_);
  sample_field(space_, field, facets_of(part), Integrand::product,
               [&](const FieldSamples& samples) {
                 add_products(samples, basis.at(samples), assembler, entries);
               });
}

void Boundary::add_transfer(std::span<double> entries) const {
  for (const Part& part : parts_) {
    if (part.kind == BoundaryKind::robin) add_part_products(part, part.transfer, entries);
  }
}

Boundary Boundary::with_transfers(std::span<const Coefficient> transfers) const {
  Boundary result = *this;
  for (std::size_t k = 0; k < parts_.size(); ++k)
    result.parts_[k] = {parts_[k].kind, Coefficient::constant(0), transfers[k]};
  result.homogeneous_ = true;
  return result;
}

Boundary Boundary::with_value(int part, Coefficient value) const {
  Boundary result = *this;
  result.parts_[part].value = std::move(value);
  result.homogeneous_ = false;
  return result;
}

Vector Boundary::part_matrix(int part, const Coefficient& density) const {
  Vector entries(space_.pattern().entries());
  add_part_products(parts_[part], density, entries);
  return entries;
}

Vector Boundary::flux_matrix(int part, const Coefficient& density) const {
  const Part& its = parts_[part];
  return part_matrix(part, its.kind == BoundaryKind::robin ? its.transfer * density : density);
}

Vector Boundary::flux_load(double datum) const {
  Vector load(space_.size());
  if (homogeneous_ && datum == 0) return load;
  for (const Part& part : parts_) {
    if (part.value.is_zero && datum == 0) continue;
    if (part.kind == BoundaryKind::neumann) add_part_load(part, part.value, load);
    if (part.kind == BoundaryKind::robin)
      add_part_load(part, part.transfer * (part.value - Coefficient::constant(datum)), load);
  }
  space_.layout().sum_shared(as_writable_column(load));
  return load;
}

}  // namespace eigenbayes::detail
