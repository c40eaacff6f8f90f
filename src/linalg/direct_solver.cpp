#include "linalg/direct_solver.hpp"

#include "linalg/dense.hpp"
#include "linalg/front.hpp"
#include "linalg/panel_factor.hpp"

namespace eigenbayes::detail {
namespace {

/// A shared node. They are eliminated in this order.
struct Key {
  std::int64_t height;  ///< of its range of ranks: 0 for all of them, and -1 for each halving
  std::int64_t number;
  auto operator<=>(const Key&) const = default;
};

/// One of the two ranges of ranks whose Schur complements a front sums.
struct Half {
  int ranks;
  int pivots;                  ///< of its own front, after which the complement's rows follow
  std::vector<int> positions;  ///< of the complement's rows in the front

  int rank_with(int row) const { return (pivots + row) % ranks; }
};

struct FrontStructure {
  Comm comm;
  int size = 0;
  int pivots = 0;
  std::array<Half, 2> halves;

  bool in_second_half() const { return comm.rank() >= comm.size() / 2; }
  const Half& own() const { return halves[in_second_half() ? 1 : 0]; }
};

/// The free nodes that other ranks have too, with their keys, in order.
std::vector<std::pair<Key, int>> shared_nodes(const SystemFamily& family) {
  const Layout& layout = family.layout();
  const Comm& comm = layout.comm();
  if (comm.size() == 1) return {};
  Vector highest(layout.local(), comm.rank());
  Vector negated_lowest(layout.local(), -comm.rank());
  layout.max_shared(highest);
  layout.max_shared(negated_lowest);
  std::vector<std::pair<Key, int>> shared;
  for (int node = 0; node < layout.local(); ++node) {
    const double lowest = -negated_lowest[node];
    if (family.fixed()[node] || lowest == highest[node]) continue;
    Key key{0, layout.global(node)};
    for (int first = 0, end = comm.size();; --key.height) {
      const int middle = first + (end - first) / 2;
      if (lowest < middle && highest[node] >= middle) break;
      (lowest >= middle ? first : end) = middle;
    }
    shared.emplace_back(key, node);
  }
  std::ranges::sort(shared);
  return shared;
}

/// Takes the keys that this rank's half leaves, and turns them into those that the front leaves.
void join_halves(FrontStructure& front, int height, int pivots_below, std::vector<Key>& left) {
  const Comm& comm = front.comm;
  const std::array first_ranks{0, comm.size() / 2, comm.size()};
  std::array<std::vector<Key>, 2> keys{left, left};
  for (int h = 0; h < 2; ++h) {
    front.halves[h] = {first_ranks[h + 1] - first_ranks[h], pivots_below};
    comm.broadcast(front.halves[h].pivots, first_ranks[h]);
    comm.broadcast(keys[h], first_ranks[h]);
  }
  std::vector<Key> all;
  std::ranges::set_union(keys[0], keys[1], std::back_inserter(all));
  for (int h = 0; h < 2; ++h) {
    for (const Key& key : keys[h])
      front.halves[h].positions.push_back(
          static_cast<int>(std::ranges::lower_bound(all, key) - all.begin()));
  }
  front.size = static_cast<int>(all.size());
  front.pivots = static_cast<int>(std::ranges::count(all, height, &Key::height));
  left.assign(all.begin() + front.pivots, all.end());
}

using CopyRow = std::function<void(int row, double* into)>;

/// Sends the rows of both halves' Schur complements to their ranks in the front, and sums them.
void assemble(const FrontStructure& structure, const CopyRow& copy_row,
              const std::function<void()>& release, Front& front) {
  const Comm& comm = structure.comm;
  const auto for_each_row = [&](const Half& half, int sender, int receiver, const auto& visit) {
    for (int row = (sender + half.ranks - half.rank_with(0)) % half.ranks;
         row < std::ssize(half.positions); row += half.ranks) {
      if (half.positions[row] % comm.size() == receiver) visit(row);
    }
  };
  const int me = comm.rank() - (structure.in_second_half() ? comm.size() / 2 : 0);
  std::vector<int> counts(comm.size());
  std::size_t total = 0;
  for (int to = 0; to < comm.size(); total += counts[to++])
    for_each_row(structure.own(), me, to, [&](int row) { counts[to] += row + 1; });
  Vector values(total);
  double* end = values.data();
  for (int to = 0; to < comm.size(); ++to) {
    for_each_row(structure.own(), me, to, [&](int row) {
      copy_row(row, end);
      end += row + 1;
    });
  }
  release();
  values = comm.exchange(values, counts);

  front.reset();
  const double* next = values.data();
  for (const Half& half : structure.halves) {
    for (int from = 0; from < half.ranks; ++from) {
      for_each_row(half, from, comm.rank(), [&](int row) {
        front.add(half.positions[row], std::span(half.positions).first(row + 1), next);
        next += row + 1;
      });
    }
  }
}

}  // namespace

struct DirectStructure {
  Comm comm;
  int owned = 0;
  std::vector<int> shared;
  std::shared_ptr<const PanelStructure> panels;
  std::vector<FrontStructure> fronts;  ///< of ever wider ranges around this rank
};

namespace {

class DirectSolver final : public Solver {
 public:
  /// `pattern` is given only for matrices that are not symmetric.
  DirectSolver(std::shared_ptr<const DirectStructure> structure, const Pattern* pattern)
      : structure_(std::move(structure)),
        pattern_(pattern),
        sides_(pattern == nullptr ? 1 : 2),
        factor_(structure_->panels, sides_) {
    for (const FrontStructure& front : structure_->fronts)
      fronts_.emplace_back(sides_, Front(front.comm, front.size, front.pivots));
  }

  // A failure is carried to the end, so that every rank sends all its messages.
  bool factorise(std::span<const double> entries) override {
    const std::optional<int> own = factor_.factorise(
        entries, pattern_ == nullptr ? Vector() : transposed_entries(*pattern_, entries));
    std::array<double, 2> negatives_and_failures{own.value_or(0) * 1.0, own ? 0.0 : 1.0};
    for (std::size_t k = 0; k < fronts_.size(); ++k) {
      for (int side = 0; side < sides_; ++side) {
        const auto copy_row = [&](int row, double* into) {
          k == 0 ? factor_.copy_remainder(row, into, side)
                 : fronts_[k - 1][side].copy_remainder(row, into);
        };
        const auto release = [&] {
          if (k > 0) fronts_[k - 1][side].release_remainder();
        };
        assemble(structure_->fronts[k], copy_row, release, fronts_[k][side]);
      }
      const std::optional<int> found = Front::eliminate(fronts_[k]);
      if (!found) ++negatives_and_failures[1];
      if (found && structure_->fronts[k].comm.is_root()) negatives_and_failures[0] += *found;
    }
    structure_->comm.sum_in_place(negatives_and_failures);
    negative_ = sides_ == 1 ? static_cast<std::int64_t>(negatives_and_failures[0]) : 0;
    return negatives_and_failures[1] == 0;
  }

  std::int64_t negative_eigenvalues() const override { return negative_; }

  void solve(View block) override { sweep(block, 0, sides_ - 1); }
  void solve_transposed(View block) override { sweep(block, sides_ - 1, 0); }

 private:
  /// Forwards with one side, and backwards with the other.
  void sweep(View block, int lower, int upper) {
    set_zero(block.row_range(structure_->owned, block.rows - structure_->owned));
    factor_.forward(block, lower);
    std::vector<Matrix> parts;
    // Row i of what the half below a front leaves.
    const auto below = [&](std::size_t k, int i) {
      return k == 0 ? block.row(structure_->shared[i])
                    : parts[k - 1].row(structure_->fronts[k - 1].pivots + i);
    };
    for (std::size_t k = 0; k < fronts_.size(); ++k) {
      Matrix& part = parts.emplace_back(structure_->fronts[k].size, block.cols);
      for (int i = 0; const int position : structure_->fronts[k].own().positions)
        std::ranges::copy(below(k, i++), part.row(position).begin());
      fronts_[k][lower].forward(part);
    }
    for (std::size_t k = fronts_.size(); k-- > 0;) {
      fronts_[k][upper].backward(parts[k]);
      for (int i = 0; const int position : structure_->fronts[k].own().positions)
        std::ranges::copy(parts[k].row(position), below(k, i++).begin());
    }
    factor_.backward(block, upper);
  }

  std::shared_ptr<const DirectStructure> structure_;
  const Pattern* pattern_;
  int sides_;
  PanelFactor factor_;
  std::vector<std::vector<Front>> fronts_;  ///< the sides of each
  std::int64_t negative_ = 0;
};

}  // namespace

std::shared_ptr<const DirectStructure> analyse(const SystemFamily& family, double expected_solves) {
  auto structure = std::make_shared<DirectStructure>(
      DirectStructure{family.layout().comm(), family.layout().owned()});
  std::vector<Key> left;
  for (const auto& [key, node] : shared_nodes(family)) {
    left.push_back(key);
    structure->shared.push_back(node);
  }
  std::vector<FrontStructure>& fronts = structure->fronts;
  for (Comm comm = structure->comm; comm.size() > 1;) {
    fronts.insert(fronts.begin(), FrontStructure{comm});
    comm = comm.split(fronts[0].in_second_half() ? 1 : 0);
  }
  for (int k = 0; k < std::ssize(fronts); ++k) {
    join_halves(fronts[k], k + 1 - static_cast<int>(fronts.size()),
                k == 0 ? 0 : fronts[k - 1].pivots, left);
  }
  structure->comm.together([&] {
    structure->panels =
        std::make_shared<const PanelStructure>(family.pattern(), family.fixed(), expected_solves,
                                               structure->shared, family.suggested_order());
  });
  return structure;
}

std::shared_ptr<const PanelStructure> panels_of(const DirectStructure& structure) {
  return structure.panels;
}

std::unique_ptr<Solver> make_direct_solver(std::shared_ptr<const DirectStructure> structure) {
  return std::make_unique<DirectSolver>(std::move(structure), nullptr);
}

std::unique_ptr<Solver> make_lu_solver(std::shared_ptr<const DirectStructure> structure,
                                       const Pattern& pattern) {
  return std::make_unique<DirectSolver>(std::move(structure), &pattern);
}

}  // namespace eigenbayes::detail
