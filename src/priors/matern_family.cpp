#include "priors/matern_family.hpp"

#include "inference/reshaping.hpp"

namespace eigenbayes::detail {
namespace {

/// The table's step in the logarithm of a length. A smoother field's weights change faster.
constexpr double log_step = 0.5;
constexpr double smooth_log_step = 0.25;
constexpr double smooth_nu = 3;
/// Lengths over 400 times longer or shorter than the first root's are taken as that.
constexpr double log_reach = 6;
/// The last points, which are this share of them all, are about as far apart as the nodes.
constexpr double finest_share = 0.25;

class VecchiaReshaping final : public Reshaping {
 public:
  VecchiaReshaping(std::shared_ptr<const VecchiaRoot> plain, Vector entries)
      : plain_(std::move(plain)), root_(*plain_, std::move(entries)) {}

  int dimension() const override { return root_.dimension(); }
  void apply(View block, Op op) const override { divide(root_, *plain_, block, op); }
  void solve(View block, Op op) const override { divide(*plain_, root_, block, op); }
  double cost() const override { return 2 * root_.cost(); }

  /// The detail between the nodes changes as that of the finest of them does.
  double remainder_factor() const {
    const auto count = static_cast<int>(std::ceil(finest_share * dimension()));
    double sum = 0;
    for (int k = dimension() - count; k < dimension(); ++k)
      sum += root_.conditional_sds()[k] / plain_->conditional_sds()[k];
    return sum / count;
  }

 private:
  /// block = op(below^-1 above) block
  static void divide(const VecchiaRoot& above, const VecchiaRoot& below, View block, Op op) {
    Matrix values(block.rows, block.cols);
    if (op == Op::plain) {
      above.apply(block, values);
      below.solve(values, block);
    } else {
      below.solve_transposed(block, values);
      above.apply_transposed(values, block);
    }
  }

  std::shared_ptr<const VecchiaRoot> plain_;
  VecchiaRoot root_;
};

Vector logarithms(std::span<const double> values) {
  Vector result;
  for (const double value : values) result.push_back(std::log(value));
  return result;
}

}  // namespace

MaternFamily::MaternFamily(std::vector<Point> points, const MaternOptions& options,
                           const MaternLengths& lengths, const MaternKernel& kernel,
                           double nugget) {
  const std::vector<Point> isotropic = stretched(lengths.stretch(options.length), points);
  root_ =
      std::make_shared<VecchiaRoot>(isotropic, MaximinOrder(isotropic), kernel, options, nugget);
  Vector origin;
  for (const MaternLengths::Entry& entry : lengths.entries) {
    if (entry.is_unknown) origin.push_back(std::log(entry.value));
  }
  const double step = options.nu > smooth_nu ? smooth_log_step : log_step;
  entries_.emplace(
      [=, &kernel, root = root_, points = std::move(points)](std::span<const double> logs) {
        Vector values;
        for (const double logarithm : logs) values.push_back(std::exp(logarithm));
        return root->entries_for(stretched(lengths.with(values).stretch(options.length), points),
                                 kernel, options.sd, nugget);
      },
      origin, Vector(origin.size(), step), static_cast<int>(log_reach / step));
}

PriorChange MaternFamily::at(std::span<const double> values) const {
  if (std::ranges::equal(values, last_values_)) return last_;
  const auto reshaping =
      std::make_shared<VecchiaReshaping>(root_, entries_.value()(logarithms(values)));
  last_values_.assign(values.begin(), values.end());
  return last_ = {reshaping, reshaping->remainder_factor()};
}

}  // namespace eigenbayes::detail
