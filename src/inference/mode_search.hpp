#pragma once

#include <optional>

#include "inference/laplace.hpp"

namespace eigenbayes::detail {

/// The local minima of the objective Phi(z) + |z|^2 / 2, by descents from many starts.
///
/// The groups share out the descents of a batch. Each descent knows only the minima of earlier
/// batches, so the result does not depend on their number. All calls are collective over the grid.
class ModeSearch {
 public:
  struct Point {
    Vector z;
    double objective;
  };
  struct Minimum {
    Point lowest;
    bool absorbed = false;  ///< whether it proved to lie in the basin of another
  };

  /// The mode of `first` is the first minimum. Two minima count as one if the objective between
  /// them rises by less than `crossable_barrier` above the lower.
  ModeSearch(Potential& potential, const Laplace& first, double crossable_barrier,
             std::uint64_t seed, const ProcessGrid& grid, Log& log);

  /// Descends from the next few of an endless sequence of starts, which are spread one to three
  /// times as widely as the prior.
  void try_dispersed_starts(int batch_size);
  void try_starts(const std::vector<Vector>& starts);

  /// The list only grows.
  const std::vector<Minimum>& minima() const { return minima_; }
  int distinct() const;
  int dispersed_starts() const { return dispersed_starts_; }
  /// The evaluations that the descents from the starts have taken, and will have after one more
  /// batch like those so far.
  std::int64_t cost() const { return cost_; }
  double cost_after(int batch_size) const;

 private:
  class Counted final : public Potential {
   public:
    explicit Counted(Potential& plain) : plain_(plain) {}

    int dimension() const override { return plain_.dimension(); }
    bool has_gradient() const override { return plain_.has_gradient(); }
    bool has_exact_hessian() const override { return plain_.has_exact_hessian(); }
    double evaluate(std::span<const double> z, std::span<double> gradient) override {
      ++count;
      return plain_.evaluate(z, gradient);
    }
    void apply_hessian(std::span<const double> z, std::span<const double> direction,
                       std::span<double> result) override {
      count += plain_.has_exact_hessian() ? 1 : 2;
      plain_.apply_hessian(z, direction, result);
    }

    std::int64_t count = 0;

   private:
    Potential& plain_;
  };

  double objective_at(const Vector& z, const Comm& team);
  std::optional<Point> descend(Vector start, bool stops_at_known, const Comm& team);
  bool lies_in_known_bowl(const Point& point, const Comm& team);
  std::vector<int> by_distance(const Vector& z, const Comm& team) const;
  double highest_pass(const Point& a, const Point& b) const;
  bool line_has_barrier(const Point& a, const Point& b);
  bool are_connected(const Point& a, const Point& b, int depth);
  void add(Point found);

  Counted potential_;
  const Laplace& first_;
  double crossable_barrier_;
  std::uint64_t seed_;
  const ProcessGrid& grid_;
  Log& log_;
  std::vector<Minimum> minima_;
  int dispersed_starts_ = 0;
  std::int64_t cost_ = 0;
};

}  // namespace eigenbayes::detail
