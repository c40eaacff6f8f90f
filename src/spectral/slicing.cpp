#include "spectral/slicing.hpp"

#include <map>

#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

// Eigenvalues of simple shapes are simple numbers, so these odd factors keep the edges off them.
constexpr double first_jitter = 1.00271828;
constexpr double jitter_growth = 1.00031415926;

/// Counts of eigenvalues below k^2, for the wavenumbers k tried so far.
class InertiaCounts {
 public:
  InertiaCounts(const Eigenproblem& problem, Solver& solver, const Comm& ensemble)
      : problem_(problem), solver_(solver), ensemble_(ensemble) {}

  const std::map<double, int>& counts() const { return counts_; }

  void count_at(const Vector& wavenumbers) {
    Vector found(wavenumbers.size());
    for (std::size_t i = ensemble_.rank(); i < found.size(); i += ensemble_.size()) {
      const double edge = wavenumbers[i] * wavenumbers[i];
      const bool regular = solver_.factorise(combine(problem_.stiffness, -edge, problem_.mass));
      found[i] = regular ? static_cast<double>(solver_.negative_eigenvalues()) : -1;
    }
    ensemble_.sum_in_place(found);
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (found[i] >= 0) counts_[wavenumbers[i]] = static_cast<int>(found[i]);
    }
    jitter_ *= jitter_growth;
  }

  /// A wavenumber with about `count` eigenvalues below. By Weyl's law, count^(1/dim) is nearly
  /// linear in it.
  double guess(double count) const {
    const auto root = [&](double n) { return std::pow(n, 1.0 / problem_.weyl.dim); };
    std::pair<double, int> below{0, 0};
    for (const auto& [k, n] : counts_) {
      if (n >= count) {
        const double share = (root(count) - root(below.second)) / (root(n) - root(below.second));
        // Regula falsi, kept away from the bracket's ends so that the bracket shrinks.
        constexpr double least_share = 0.15;
        constexpr double most_share = 0.85;
        return jitter_ * std::lerp(below.first, k, std::clamp(share, least_share, most_share));
      }
      below = {k, n};
    }
    if (counts_.empty()) return jitter_ * problem_.weyl.wavenumber(count);
    // The top of a finite-element spectrum runs away from the law, hence the growing step.
    constexpr double first_overshoot = 0.01;
    const double step = problem_.weyl.spacing() * (root(count) - root(below.second));
    return jitter_ * (below.first + step) *
           (1 + first_overshoot * std::pow(2.0, extrapolations_++));
  }

 private:
  const Eigenproblem& problem_;
  Solver& solver_;
  const Comm& ensemble_;
  std::map<double, int> counts_;
  double jitter_ = first_jitter;
  mutable int extrapolations_ = 0;
};

/// Slices between the counted edges, up to the first edge with `count` below it. An edge is
/// skipped where the slices on both sides of it are small.
std::vector<Slice> slices_from(const InertiaCounts& inertia, int count, double start, int target) {
  std::vector<Slice> slices;
  Slice last{start, start, 0, 0};
  for (const auto& [k, n] : inertia.counts()) {
    const int end = last.first + last.count;
    if (n <= end) continue;
    if (!slices.empty() && n - last.first <= target * 5 / 4 &&
        std::min(n - end, last.count) <= target / 3) {
      slices.back() = last = {last.lower, k * k, last.first, n - last.first};
    } else {
      slices.push_back(last = {last.upper, k * k, end, n - end});
    }
    if (n >= count) break;
  }
  return slices;
}

}  // namespace

int slice_target(int dim) { return dim == 3 ? 110 : 64; }

// An even number, so that two groups share them equally.
int slice_count(int count, int dim) {
  return count <= slice_target(dim) ? 1 : 2 * ((count - 1) / (2 * slice_target(dim)) + 1);
}

std::vector<Slice> plan_slices(const Eigenproblem& problem, Solver& solver, int count,
                               const Comm& ensemble) {
  const double start = -problem.unit;
  const int target = slice_target(problem.weyl.dim);
  const int parts = slice_count(count, problem.weyl.dim);
  // A little beyond the count, since falling short costs another round of factorisations.
  const double aim = 1.01 * count + 1.5;
  InertiaCounts inertia(problem, solver, ensemble);
  Vector trials;
  for (int part = 1; part <= parts; ++part) trials.push_back(inertia.guess(aim * part / parts));

  constexpr int rounds_for_balance = 8;
  constexpr int most_rounds = 60;  // the doubling overshoot has passed any spectrum by then
  for (int round = 0; round < most_rounds; ++round) {
    inertia.count_at(trials);
    trials.clear();
    std::vector<Slice> slices = slices_from(inertia, count, start, target);
    const int found = slices.empty() ? 0 : slices.back().first + slices.back().count;
    if (found < count) {
      trials.push_back(inertia.guess(aim));
      continue;
    }
    // More edges, where the last goes a quarter of a slice too far or a slice is half too large.
    if (found > aim + target / 4.0) trials.push_back(inertia.guess(aim));
    for (const Slice& slice : slices) {
      const double middle = slice.first + slice.count / 2.0;
      if (slice.count > 3 * target / 2 && middle < count) trials.push_back(inertia.guess(middle));
    }
    // A large cluster cannot be divided, so the search for balance has to end.
    if (trials.empty() || round >= rounds_for_balance) return slices;
  }
  fail("could not bracket {} eigenvalues. Check the mesh for nearly flat cells.", count);
}

}  // namespace eigenbayes::detail
