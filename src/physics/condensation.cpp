#include "physics/condensation.hpp"

#include <numeric>

#include "core/error.hpp"
#include "linalg/sparse_sum.hpp"

namespace eigenbayes::detail {
namespace {

/// The matrix P, from the state to the nodes.
class Extension {
 public:
  /// `stiffness` has the entries of the sum of the K_k.
  Extension(const RegionSystem& system, const Substructures& parts,
            std::span<const double> stiffness)
      : system_(system),
        parts_(parts),
        widest_(parts.widest_border()),
        sum_(parts.skeleton_size + 1 + parts.regions()) {
    // No two regions' insides meet, so one solve serves a node of every border.
    inside_ = Matrix(system.family.pattern().rows(), padded_width(widest_ + 2));
    std::vector<bool> is_given(inside_.rows(), true);
    for (int node = 0; node < inside_.rows(); ++node) {
      if (parts.inside[node] < 0) continue;
      is_given[node] = false;
      set_loads(node, stiffness);
    }
    const SystemFamily insides(system.family.layout(), system.family.pattern(), std::move(is_given),
                               SolverKind::direct, inside_.cols());
    const std::unique_ptr<Solver> solver = insides.make_direct_solver();
    if (!solver->factorise(stiffness)) fail("the model is singular inside a region");
    solver->solve(inside_);
  }

  /// Appends a row over the nodes times P, as far as the state's entry `end`.
  void append(std::span<const int> nodes, std::span<const double> weights, int end,
              SparseRows& rows) {
    for (std::size_t n = 0; n < nodes.size(); ++n) {
      if (weights[n] != 0) add(nodes[n], weights[n]);
    }
    sum_.sort();
    sum_.drain([&](int entry, double value) {
      if (entry < end && value != 0) rows.add(entry, value);
    });
    rows.end_row();
  }

 private:
  double lift(int node) const { return system_.lift.empty() ? 0 : system_.lift[node]; }

  void set_loads(int node, std::span<const double> stiffness) {
    const Pattern& pattern = system_.family.pattern();
    const std::span<const int> border = parts_.borders.row(parts_.inside[node]);
    for (std::int64_t e = pattern.row_start[node]; e < pattern.row_start[node + 1]; ++e) {
      const int other = pattern.columns[e];
      if (const int place = parts_.place[other]; place >= 0)
        inside_(node, static_cast<int>(std::ranges::lower_bound(border, place) - border.begin())) =
            -stiffness[e];
      inside_(node, widest_) -= stiffness[e] * lift(other);
    }
    inside_(node, widest_ + 1) = system_.load[node];
  }

  void add(int node, double weight) {
    const auto add_to = [&](int entry, double value) { sum_.add(entry, weight * value); };
    const int region = parts_.inside[node];
    if (region < 0) {
      parts_.place[node] >= 0 ? add_to(parts_.place[node], 1)
                              : add_to(parts_.skeleton_size, lift(node));
      return;
    }
    for (int b = 0; const int place : parts_.borders.row(region)) add_to(place, inside_(node, b++));
    add_to(parts_.skeleton_size, inside_(node, widest_));
    add_to(parts_.skeleton_size + 1 + region, inside_(node, widest_ + 1));
  }

  const RegionSystem& system_;
  const Substructures& parts_;
  int widest_;  ///< of the borders
  /// For a node inside a region: its response to each node of the border, the lift and the load.
  Matrix inside_;
  SparseSum sum_;  ///< over the state
};

/// For each colour, the entries of the sum of its regions' K_k. A row has only one region's.
Matrix stiffness_by_colour(const RegionSystem& system, std::span<const int> colours) {
  Matrix entries(std::ranges::max(colours) + 1,
                 static_cast<int>(system.family.pattern().entries()));
  for (int colour = 0; colour < entries.rows(); ++colour) {
    Vector a;
    for (const int own : colours) a.push_back(own == colour ? 1 : 0);
    system.matrix.assemble(as_column(a), as_writable_column(entries.row(colour)));
  }
  return entries;
}

}  // namespace

Condensation::Condensation(const RegionSystem& system, const Substructures& parts) {
  const std::vector<int> colours = parts.colours();
  const Matrix stiffness = stiffness_by_colour(system, colours);
  Extension extension(system, parts,
                      product(stiffness, Vector(stiffness.rows(), 1.0), Op::transposed));
  const auto append = [&](const Pattern& pattern, std::span<const double> entries, int row, int end,
                          SparseRows& rows) {
    extension.append(pattern.row(row), entries.subspan(pattern.row_start[row]), end, rows);
  };
  const Pattern& pattern = system.family.pattern();
  const int past_lift = parts.skeleton_size + 1;
  for (int k = 0; k < parts.regions(); ++k) {
    for (const int node : parts.nodes.row(k)) {
      if (parts.place[node] >= 0)
        append(pattern, stiffness.row(colours[k]), node, past_lift, complements);
    }
  }
  complements.pattern.find_twins();
  for (int node = 0; node < pattern.rows(); ++node) {
    if (parts.place[node] >= 0) append(pattern, system.transfer, node, past_lift, transfer);
  }
  for (int row = 0; row < system.forms.rows(); ++row)
    append(system.forms.pattern, system.forms.values, row, past_lift + parts.regions(), forms);

  std::vector<int> all(pattern.rows());
  std::iota(all.begin(), all.end(), 0);
  SparseRows as_row;
  extension.append(all, system.load, parts.skeleton_size, as_row);
  load.resize(parts.skeleton_size);
  as_row.add_transposed(as_column(Vector{1}), as_writable_column(load));
}

}  // namespace eigenbayes::detail
