#include "linalg/floating_solver.hpp"

#include <cmath>
#include <limits>
#include <numeric>

namespace eigenbayes::detail {
namespace {

/// Up to this ratio of a piece's diagonal to its remainder, rounding leaves eleven digits.
constexpr double harmless_ratio = 1e5;
/// A load whose sum is this small beside its terms is taken to balance. Otherwise the rounding of
/// the sum would heat an insulated piece for ever.
constexpr double balanced_share = 1e-13;

constexpr int held = -1;

/// The connected pieces that have no fixed node, numbered alike on all ranks.
struct FloatingPieces {
  int count = 0;
  std::vector<int> of_node;  ///< or `held`
  std::vector<int> anchors;  ///< one node of each piece, if this rank owns it
};

/// For each node, one that stands for all that this rank's entries connect to it.
std::vector<int> local_roots(const Pattern& pattern) {
  std::vector<int> roots(pattern.rows(), -1);
  std::vector<int> front;
  for (int start = 0; start < pattern.rows(); ++start) {
    if (roots[start] >= 0) continue;
    roots[start] = start;
    for (front = {start}; !front.empty();) {
      const int node = front.back();
      front.pop_back();
      for (const int neighbour : pattern.row(node)) {
        if (std::exchange(roots[neighbour], start) < 0) front.push_back(neighbour);
      }
    }
  }
  return roots;
}

// Each piece takes the largest of its nodes' labels, which is infinite at a fixed one.
FloatingPieces floating_pieces(const Layout& layout, const Pattern& pattern,
                               const std::vector<bool>& fixed) {
  const std::vector<int> roots = local_roots(pattern);
  Vector labels(layout.local());
  for (int node = 0; node < layout.local(); ++node) {
    labels[node] = fixed[node] ? std::numeric_limits<double>::infinity()
                               : static_cast<double>(layout.global(node));
  }
  for (Vector before; layout.comm().any(before != labels);) {
    for (int node = 0; node < layout.local(); ++node)
      labels[roots[node]] = std::max(labels[roots[node]], labels[node]);
    for (int node = 0; node < layout.local(); ++node) labels[node] = labels[roots[node]];
    before = labels;
    layout.max_shared(labels);
  }

  FloatingPieces pieces;
  Vector mine;
  for (int node = 0; node < layout.owned(); ++node) {
    if (labels[node] != static_cast<double>(layout.global(node))) continue;
    pieces.anchors.push_back(node);
    mine.push_back(labels[node]);
  }
  const Vector all = layout.comm().all_gather<double>(mine);
  pieces.count = static_cast<int>(all.size());
  for (const double label : labels) {
    pieces.of_node.push_back(
        std::isinf(label) ? held
                          : static_cast<int>(std::ranges::lower_bound(all, label) - all.begin()));
  }
  return pieces;
}

/// With A' = A plus a diagonal entry at each anchor, x = A'^-1 (b + c at the anchors), for the c
/// that meets each piece's balance.
class FloatingSolver final : public Solver {
 public:
  FloatingSolver(const SystemFamily& family, Vector remainder, FloatingPieces pieces)
      : layout_(family.layout()),
        solver_(family.make_solver()),
        remainder_(std::move(remainder)),
        pieces_(std::move(pieces)),
        remainder_sums_(sums(as_column(remainder_), [](int, double value) { return value; })) {
    const Pattern& pattern = family.pattern();
    for (int node = 0; node < layout_.local(); ++node) {
      const std::span<const int> row = pattern.row(node);
      diagonal_.push_back(pattern.row_start[node] + (std::ranges::find(row, node) - row.begin()));
    }
  }

  bool factorise(std::span<const double> entries) override {
    Vector traces(pieces_.count);
    for (int node = 0; node < layout_.local(); ++node) {
      if (pieces_.of_node[node] != held) traces[pieces_.of_node[node]] += entries[diagonal_[node]];
    }
    layout_.comm().sum_in_place(traces);
    is_tied_ = false;
    for (int piece = 0; piece < pieces_.count; ++piece)
      is_tied_ = is_tied_ || traces[piece] > harmless_ratio * remainder_sums_(piece, 0);
    if (!is_tied_) return solver_->factorise(entries);

    Vector tied(entries.begin(), entries.end());
    response_.assign(layout_.local(), 0);
    for (const int node : pieces_.anchors) {
      response_[node] = tied[diagonal_[node]];
      tied[diagonal_[node]] *= 2;
    }
    if (!solver_->factorise(tied)) return false;
    solver_->solve(as_writable_column(response_));
    const Matrix balances = weighted_sums(as_column(response_));
    for (int node = 0; node < layout_.local(); ++node) {
      if (pieces_.of_node[node] != held) response_[node] /= balances(pieces_.of_node[node], 0);
    }
    return true;
  }

  std::int64_t negative_eigenvalues() const override { return solver_->negative_eigenvalues(); }

  // The balance magnifies the error of a tied solve.
  void set_tolerance(double tolerance) override {
    solver_->set_tolerance(is_tied_ ? strictest_tolerance : tolerance);
  }

  void solve(View block) override {
    if (!is_tied_) return solver_->solve(block);
    Matrix lacking = sums(block, [](int, double value) { return value; });
    const Matrix sizes = sums(block, [](int, double value) { return std::abs(value); });
    for (std::size_t k = 0; k < sizes.values().size(); ++k) {
      if (std::abs(lacking.values()[k]) < balanced_share * sizes.values()[k])
        lacking.values()[k] = 0;
    }
    solver_->solve(block);
    add_scaled(-1, weighted_sums(block).values(), lacking.values());
    for (int node = 0; node < block.rows; ++node) {
      const int piece = pieces_.of_node[node];
      for (int j = 0; j < block.cols && piece != held; ++j)
        block(node, j) += response_[node] * lacking(piece, j);
    }
  }

 private:
  /// A row for each piece: the sums over its nodes of term(node, entry), for each column.
  template <class Term>
  Matrix sums(ConstView block, const Term& term) const {
    Matrix result(pieces_.count, block.cols);
    for (int node = 0; node < layout_.owned(); ++node) {
      const int piece = pieces_.of_node[node];
      for (int j = 0; j < block.cols && piece != held; ++j)
        result(piece, j) += term(node, block(node, j));
    }
    layout_.comm().sum_in_place(result.values());
    return result;
  }

  Matrix weighted_sums(ConstView block) const {
    return sums(block, [&](int node, double value) { return remainder_[node] * value; });
  }

  const Layout& layout_;
  std::unique_ptr<Solver> solver_;
  Vector remainder_;
  FloatingPieces pieces_;
  Matrix remainder_sums_;
  std::vector<std::int64_t> diagonal_;  ///< each node's place among the entries
  bool is_tied_ = false;
  Vector response_;  ///< to loads at the anchors that add 1 to each balance
};

}  // namespace

std::unique_ptr<Solver> make_floating_solver(const SystemFamily& family, Vector remainder) {
  FloatingPieces pieces = floating_pieces(family.layout(), family.pattern(), family.fixed());
  if (pieces.count == 0) return family.make_solver();
  return std::make_unique<FloatingSolver>(family, std::move(remainder), std::move(pieces));
}

bool has_floating_piece(const Layout& layout, const Pattern& pattern,
                        const std::vector<bool>& fixed) {
  return floating_pieces(layout, pattern, fixed).count > 0;
}

}  // namespace eigenbayes::detail
