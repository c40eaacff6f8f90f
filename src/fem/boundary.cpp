#include "fem/boundary.hpp"

#include "fem/assembly.hpp"

namespace eigenbayes::detail {
namespace {

/// A Gauss rule on one facet of the reference cell.
struct FacetRule {
  FacetRule(const Space& space, int facet) {
    const ReferenceCell& cell = space.element().cell();
    const std::vector<int>& corners = cell.facets[facet].vertices;
    const Point origin = cell.vertices[corners[0]];
    for (int k = 0; k < cell.dim - 1; ++k)
      tangents.push_back(cell.vertices[corners[k + 1]] - origin);
    rule = gauss_rule(cell.facet_cell(), space.degree() + 2);
    for (Point& point : rule.points) {
      const Point along = std::exchange(point, origin);
      for (int k = 0; k < cell.dim - 1; ++k) point = point + along[k] * tangents[k];
    }
    basis = space.element().values_at(rule.points);
  }

  /// The facet's length or area for each unit of the reference facet's.
  double surface_jacobian(const Frame& jacobian) const {
    if (tangents.empty()) return 1;
    const Point first = jacobian * tangents[0];
    return norm(tangents.size() == 1 ? first : cross(first, jacobian * tangents[1]));
  }

  Quadrature rule;
  std::vector<Point> tangents;
  Matrix basis;
};

}  // namespace

std::string BoundaryOptions::key(bool values) const {
  std::string text;
  for (const BoundaryCondition& condition : conditions) {
    text += condition.part + '\0' + std::to_string(static_cast<int>(condition.kind)) +
            condition.transfer.key() + (values ? condition.value.key() : "");
  }
  return text;
}

Boundary::Boundary(const Space& space, const BoundaryOptions& options) : space_(space) {
  const Mesh& mesh = space.mesh().local();
  std::vector<std::string> names;
  for (const BoundaryCondition& condition : options.conditions) {
    names.push_back(condition.part);
    parts_.push_back({condition.kind, bind(condition.value, mesh),
                      bind(condition.transfer, mesh, Sign::non_negative)});
    homogeneous_ = homogeneous_ && condition.value.is_zero();
  }
  const std::vector<int> part_of = match_groups(names, mesh.boundaries, options.origin, "boundary");
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    for (int f = 0; f < mesh.reference().facet_count(); ++f) {
      const int label = mesh.cell_facets(cell)[f];
      if (label != interior_facet) facets_.push_back({cell, f, part_of[label]});
    }
  }
}

Matrix Boundary::nodal_sums(BoundaryKind kind, bool with_values) const {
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
        if (!with_values) continue;
        const Point& xi = space_.element().nodes()[n];
        sums(node, 0) += part.value.at({facet.cell, xi, map(xi).x});
      }
    }
  });
  space_.layout().sum_shared(sums);
  return sums;
}

std::vector<bool> Boundary::nodes_on(Kinds kinds) const {
  std::vector<bool> marked(space_.size());
  for (const BoundaryKind kind : kinds) {
    const Matrix counts = nodal_sums(kind, false);
    for (int node = 0; node < space_.size(); ++node)
      marked[node] = marked[node] || counts(node, 1) > 0;
  }
  return marked;
}

Vector Boundary::values_on(Kinds kinds) const {
  Vector values(space_.size());
  for (auto kind = std::rbegin(kinds); kind != std::rend(kinds); ++kind) {
    const Matrix sums = nodal_sums(*kind, true);
    for (int node = 0; node < space_.size(); ++node) {
      if (sums(node, 1) > 0) values[node] = sums(node, 0) / sums(node, 1);
    }
  }
  return values;
}

void Boundary::for_each_flux_point(const FacetVisit& visit) const {
  space_.comm().together([&] {
    std::vector<FacetRule> rules;
    CellMap map(space_.mesh().local());
    for (const Facet& facet : facets_) {
      if (parts_[facet.part].kind == BoundaryKind::dirichlet) continue;
      while (std::ssize(rules) <= facet.number) rules.emplace_back(space_, std::ssize(rules));
      const FacetRule& side = rules[facet.number];
      map.select(facet.cell);
      for (int q = 0; q < side.rule.size(); ++q) {
        const MappedPoint mapped = map(side.rule.points[q]);
        visit(facet, {facet.cell, side.rule.points[q], mapped.x},
              side.rule.weights[q] * side.surface_jacobian(mapped.jacobian), side.basis.row(q));
      }
    }
  });
}

void Boundary::add_transfer(std::span<double> entries) const {
  const int size = space_.element().size();
  Assembler assembler(space_);
  Matrix matrix(size, size);
  const Facet* open = nullptr;
  const auto flush = [&] {
    if (open != nullptr) assembler.add(open->cell, matrix, entries);
    matrix.set_zero();
  };
  for_each_flux_point([&](const Facet& facet, const Site& site, double weight, auto basis) {
    const Part& part = parts_[facet.part];
    if (part.kind != BoundaryKind::robin) return;
    if (open != &facet) flush();
    open = &facet;
    weight *= part.transfer.at(site);
    for (const int i : space_.facet_nodes(facet.number)) {
      for (const int j : space_.facet_nodes(facet.number))
        matrix(i, j) += weight * basis[i] * basis[j];
    }
  });
  flush();
}

Vector Boundary::flux_load() const {
  Vector load(space_.size());
  if (homogeneous_) return load;
  for_each_flux_point([&](const Facet& facet, const Site& site, double weight, auto basis) {
    const Part& part = parts_[facet.part];
    weight *= part.value.at(site);
    if (part.kind == BoundaryKind::robin) weight *= part.transfer.at(site);
    for (const int n : space_.facet_nodes(facet.number)) {
      load[space_.cell_nodes(facet.cell)[n]] += weight * basis[n];
    }
  });
  space_.layout().sum_shared(as_writable_column(load));
  return load;
}

}  // namespace eigenbayes::detail
