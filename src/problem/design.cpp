#include "problem/design.hpp"

#include "core/error.hpp"
#include "core/random.hpp"
#include "fem/locator.hpp"

namespace eigenbayes::detail {
namespace {

/// Candidates that are located at once, which bounds their memory.
constexpr std::size_t batch = 1 << 16;
/// More would take too long to locate, and come close to the range of an int.
constexpr double most_candidates = 1e9;

/// Keeps the candidates that lie in the domain, a batch at a time.
class InsideFilter {
 public:
  explicit InsideFilter(const DistributedMesh& mesh) : locator_(mesh) {}

  void offer(const Point& x) {
    candidates_.push_back(x);
    if (candidates_.size() == batch) flush();
  }
  std::vector<Point>& flush() {
    const std::vector<int> outside = locator_.locate(candidates_, {}).outside;
    for (int i = 0; i < std::ssize(candidates_); ++i) {
      if (!std::binary_search(outside.begin(), outside.end(), i)) kept_.push_back(candidates_[i]);
    }
    candidates_.clear();
    return kept_;
  }

 private:
  Locator locator_;
  std::vector<Point> candidates_;
  std::vector<Point> kept_;
};

/// Rows are shifted by half a spacing against each other, and layers sit in each other's hollows.
std::vector<Point> lattice_points(const DistributedMesh& mesh, double spacing) {
  const Box& box = mesh.bounds();
  const Point step{spacing, spacing * std::sqrt(0.75), spacing * std::sqrt(2.0 / 3)};
  std::array<int, 3> counts{1, 1, 1};
  Point first{};
  for (int k = 0; k < mesh.dim(); ++k) {
    counts[k] = std::max(1, static_cast<int>(std::lround(box.extent()[k] / step[k])));
    first[k] = box.lower[k] + (box.extent()[k] - (counts[k] - 1) * step[k]) / 2;
  }
  InsideFilter filter(mesh);
  for (int k = 0; k < counts[2]; ++k) {
    for (int j = 0; j < counts[1]; ++j) {
      const double along = mesh.dim() < 2 ? 0 : ((j + k) % 2 - 0.5) / 2;
      const double across = mesh.dim() < 3 ? 0 : (k % 2 - 0.5) / 3;
      for (int i = 0; i < counts[0]; ++i) {
        filter.offer(first + Point{(i + along) * step[0], (j + across) * step[1], k * step[2]});
      }
    }
  }
  return filter.flush();
}

double box_measure(const DistributedMesh& mesh) {
  double measure = 1;
  for (int k = 0; k < mesh.dim(); ++k) measure *= mesh.bounds().extent()[k];
  return measure;
}

/// The share of its bounding box that the domain fills. It is rounded, as its last digits depend on
/// the partition and the points must not.
double filled_share(const DistributedMesh& mesh) {
  return static_cast<float>(mesh.measure() / box_measure(mesh));
}

std::vector<Point> grid_design(const DistributedMesh& mesh, int count) {
  // The measure that a point of the lattice takes, at unit spacing.
  const double packing = std::array{1.0, std::sqrt(0.75), std::sqrt(0.5)}[mesh.dim() - 1];
  double spacing =
      std::pow(filled_share(mesh) * box_measure(mesh) / count / packing, 1.0 / mesh.dim());
  std::vector<Point> best;
  // Thin domains hold more or fewer points than their measure suggests. The count jumps with the
  // spacing, so corrections are damped, and limited where hardly a point fell inside.
  constexpr double count_tolerance = 0.03;
  constexpr double damping = 0.7;
  constexpr double least_ratio = 0.3;
  constexpr int usual_attempts = 8;
  constexpr int most_attempts = 30;  // while no point has fallen inside
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    std::vector<Point> points = lattice_points(mesh, spacing);
    const double ratio = static_cast<double>(points.size()) / count;
    if (best.empty() || std::abs(std::ssize(points) - count) < std::abs(std::ssize(best) - count)) {
      best = std::move(points);
    }
    if (std::abs(ratio - 1) < count_tolerance || (attempt >= usual_attempts && !best.empty()))
      break;
    spacing *= std::pow(std::max(ratio, least_ratio), damping / mesh.dim());
  }
  return best;
}

}  // namespace

std::vector<Point> design_points(const DistributedMesh& mesh, Design design, int count,
                                 std::uint64_t seed, const std::string& origin) {
  const Box& box = mesh.bounds();
  const double candidates = count / filled_share(mesh);
  if (candidates > most_candidates) {
    refuse(
        "{} = {} is too many for a domain that fills so little of its bounding box. List the "
        "points in data.file instead.",
        origin, count);
  }
  if (design == Design::grid) return grid_design(mesh, count);
  Random random(seed, Purpose::design);
  InsideFilter filter(mesh);
  // Rejection sampling, an eighth of the expected candidates at a time so that few are wasted.
  while (std::ssize(filter.flush()) < count) {
    for (int i = 0; i < static_cast<int>(candidates / 8) + 16; ++i) {
      Point x{};
      for (int k = 0; k < mesh.dim(); ++k) x[k] = box.lower[k] + random.uniform() * box.extent()[k];
      filter.offer(x);
    }
  }
  filter.flush().resize(count);
  return filter.flush();
}

}  // namespace eigenbayes::detail
