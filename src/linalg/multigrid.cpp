#include "linalg/multigrid.hpp"

#include <cmath>
#include <deque>
#include <optional>

#include "core/random.hpp"
#include "linalg/aggregation.hpp"
#include "linalg/dense.hpp"
#include "linalg/kernels.hpp"

namespace eigenbayes::detail {
namespace {

/// A level is solved directly if it is tiny, or small and a fraction of the finest.
constexpr std::int64_t tiny_level = 200;
constexpr std::int64_t small_level = 50'000;
constexpr std::int64_t least_reduction = 4;
/// Lanczos's estimate of the largest eigenvalue is from below.
constexpr int estimating_steps = 16;
constexpr double estimate_margin = 1.1;
constexpr double coarse_solves = 1000;
/// Below the finest level a step is cheap, and more of them make up for aggregation's cruder
/// interpolation.
constexpr int least_coarse_steps = 4;

/// A coarser space, with its share P'AP of the finer one's matrix.
struct CoarseSystem {
  CoarseSystem(const SystemFamily& finer, std::span<const double> entries, const Coarsening& from)
      : layout(from.layout) {
    // A coarse function must vanish wherever the fine ones do.
    Vector is_fixed(layout->local());
    const SparseRows& all = from.interpolation;
    for (int i = 0; i < all.rows(); ++i) {
      if (!finer.fixed()[i]) continue;
      for (const int j : all.pattern.row(i)) is_fixed[j] = 1;
    }
    layout->max_shared(is_fixed);
    for (int i = 0; i < all.rows(); ++i) {
      for (std::int64_t k = all.pattern.row_start[i]; k < all.pattern.row_start[i + 1]; ++k) {
        if (is_fixed[all.pattern.columns[k]] == 0)
          interpolation.add(all.pattern.columns[k], all.values[k]);
      }
      interpolation.end_row();
    }
    restriction = transposed(interpolation, layout->local());
    matrix = triple_product(restriction, finer.pattern().with(entries), interpolation);
    matrix.pattern.find_twins();
    family.emplace(*layout, matrix.pattern, std::vector<bool>(is_fixed.begin(), is_fixed.end()),
                   SolverKind::direct, coarse_solves);
  }

  std::shared_ptr<const Layout> layout;
  SparseRows interpolation;
  SparseRows restriction;
  SparseRows matrix;
  std::optional<SystemFamily> family;
  Matrix block;
};

/// Jacobi's method, accelerated by Chebyshev polynomials of the fourth kind. Those need only the
/// largest eigenvalue (Lottes, Optimal polynomial smoothers for multigrid V-cycles).
class Smoother {
 public:
  Smoother(const SystemFamily& family, std::span<const double> entries)
      : family_(family), entries_(entries), jacobi_(family.inverse_diagonal(entries)) {
    const bool is_positive = std::ranges::all_of(
        jacobi_, [](double inverse) { return inverse >= 0 && std::isfinite(inverse); });
    if (!family.layout().comm().any(!is_positive))
      largest_ = estimate_margin * largest_eigenvalue();
  }

  bool is_sound() const { return largest_ > 0; }
  void set_steps(int steps) { steps_ = steps; }

  /// Turns a right-hand side into a first solution, and restricts its residual.
  void descend(View block, CoarseSystem& coarse) {
    if (residual_.cols() != block.cols) {
      residual_ = direction_ = image_ = Matrix(block.rows, block.cols);
      coarse.block = Matrix(coarse.layout->local(), block.cols);
    }
    copy(block, residual_);
    set_zero(block);
    image_.set_zero();
    smooth(block);
    family_.multiply(entries_, direction_, image_);
    add_scaled(-1, image_.values(), residual_.values());
    // A shared node counts once.
    const int owned = family_.layout().owned();
    const Matrix ghosts(residual_.view().row_range(owned, block.rows - owned));
    set_zero(residual_.view().row_range(owned, ghosts.rows()));
    coarse.restriction.apply(residual_, coarse.block);
    copy(ghosts, residual_.view().row_range(owned, ghosts.rows()));
    coarse.layout->sum_shared(coarse.block);
  }

  /// Adds the coarse solution, and smooths again.
  void ascend(View block, const CoarseSystem& coarse) {
    coarse.interpolation.apply(coarse.block, direction_);
    add_scaled(1, direction_.values(), block.values());
    family_.multiply(entries_, direction_, image_);
    smooth(block);
  }

 private:
  /// The residual still lacks `image_`, before and after.
  void smooth(View solution) {
    for (int k = 1; k <= steps_; ++k) {
      if (k > 1) family_.multiply(entries_, direction_, image_);
      kernels().smoothing_step({solution.rows, solution.cols, jacobi_.data(), image_.data(),
                                residual_.data(), direction_.data(), solution.data},
                               k == 1 ? 0 : (2.0 * k - 3) / (2 * k + 1),
                               (8.0 * k - 4) / (2 * k + 1) / largest_);
    }
  }

  /// Of the matrix scaled by its diagonal.
  double largest_eigenvalue() const {
    const Layout& layout = family_.layout();
    Vector roots(layout.local());
    Vector current(layout.local());
    for (int i = 0; i < layout.local(); ++i) {
      roots[i] = std::sqrt(jacobi_[i]);
      current[i] = Random(0, Purpose::krylov_start, layout.global(i)).uniform() - 0.5;
    }
    const auto inner = [&](const Vector& a, const Vector& b) {
      return layout.dots(as_column(a), as_column(b))[0];
    };
    Vector previous(layout.local());
    Matrix projected(estimating_steps, estimating_steps);
    for (int k = 0; k < estimating_steps; ++k) {
      const double length = std::sqrt(inner(current, current));
      if (!std::isfinite(length)) return 0;
      if (length == 0) break;
      if (k > 0) projected(k, k - 1) = projected(k - 1, k) = length;
      for (double& value : current) value /= length;
      Vector next = current;
      scale_rows(as_writable_column(next), roots);
      next = family_.multiply(entries_, next);
      scale_rows(as_writable_column(next), roots);
      projected(k, k) = inner(current, next);
      add_scaled(-projected(k, k), current, next);
      add_scaled(-length, previous, next);
      previous = std::exchange(current, std::move(next));
    }
    return symmetric_eigen(std::move(projected)).values.back();
  }

  const SystemFamily& family_;
  std::span<const double> entries_;
  int steps_ = 0;
  Vector jacobi_;
  double largest_ = 0;
  Matrix residual_, direction_, image_;
};

class MultigridCycle final : public Solver {
 public:
  explicit MultigridCycle(const SystemFamily& family) : finest_(family) {}

  bool factorise(std::span<const double> entries) override {
    coarsest_.reset();
    smoothers_.clear();
    coarser_.clear();
    const SystemFamily* family = &finest_;
    const auto is_small = [&] {
      return family->unknowns() <=
             std::clamp(finest_.unknowns() / least_reduction, tiny_level, small_level);
    };
    // GAMG must not be given a matrix that is not sound, so a level's smoother comes first.
    const auto smooth_here = [&] {
      if (smoothers_.size() == coarser_.size()) smoothers_.emplace_back(*family, entries);
      return smoothers_.back().is_sound();
    };
    const auto descend = [&](const std::vector<Coarsening>& coarsenings) {
      for (const Coarsening& coarsening : coarsenings) {
        if (is_small()) break;
        if (!smooth_here()) return false;
        smoothers_.back().set_steps(
            std::max(coarsening.smoothing_steps, coarser_.empty() ? 0 : least_coarse_steps));
        const CoarseSystem& coarse = coarser_.emplace_back(*family, entries, coarsening);
        family = &coarse.family.value();
        entries = coarse.matrix.values;
      }
      return true;
    };
    if (!is_small() && !descend(finest_.lower_degrees())) return false;
    if (!is_small() && !(smooth_here() && descend(aggregate(*family, entries)))) return false;
    if (smoothers_.size() > coarser_.size()) smoothers_.pop_back();
    coarsest_ = family->make_direct_solver();
    return coarsest_->factorise(entries) && coarsest_->negative_eigenvalues() == 0;
  }

  std::int64_t negative_eigenvalues() const override { return 0; }

  void solve(View block) override {
    finest_.layout().update_ghosts(block);
    const auto at = [&](std::size_t level) {
      return level == 0 ? block : coarser_[level - 1].block.view();
    };
    for (std::size_t level = 0; level < smoothers_.size(); ++level)
      smoothers_[level].descend(at(level), coarser_[level]);
    coarsest_->solve(at(smoothers_.size()));
    for (std::size_t level = smoothers_.size(); level-- > 0;)
      smoothers_[level].ascend(at(level), coarser_[level]);
  }

 private:
  const SystemFamily& finest_;
  std::deque<CoarseSystem> coarser_;
  std::deque<Smoother> smoothers_;
  std::unique_ptr<Solver> coarsest_;
};

}  // namespace

std::unique_ptr<Solver> make_multigrid_cycle(const SystemFamily& family) {
  return std::make_unique<MultigridCycle>(family);
}

}  // namespace eigenbayes::detail
