#include "priors/series_prior.hpp"

#include "core/replicated_matrix.hpp"
#include "fem/assembly.hpp"
#include "priors/latent_field.hpp"
#include "priors/series_tail.hpp"

namespace eigenbayes::detail {
namespace {

/// Columns are passed on this many at a time, so that no rank has a second copy of them all.
constexpr int columns_at_once = 64;

/// The basis for one space group alone.
Eigenbasis replicated(const Eigenbasis& basis, int modes, const ProcessGrid& grid,
                      const ProcessGrid& alone, int owned) {
  Eigenbasis whole{basis.values, TallMatrix(alone, owned, 0)};
  whole.vectors.local() =
      replicated_matrix(owned, modes, grid.ensemble, [&](std::optional<View> all) {
        for (int first = 0; first < modes; first += columns_at_once) {
          Matrix block(owned, std::min(columns_at_once, modes - first));
          basis.vectors.fetch_columns({first, first + block.cols()}, block);
          if (all) copy(block, all->col_range(first, block.cols()));
        }
      });
  return whole;
}

/// Its functions are the modes, followed by those that its tail has added. Where each group has
/// them all, each works on the tail alone, so that its draws do not depend on the other groups.
class SeriesPrior final : public Prior, public OpenPrior {
 public:
  SeriesPrior(const Support& support, const SystemFamily& family, Series series,
              std::unique_ptr<ColumnStore> store, bool on_every_group,
              std::optional<SeriesFamily> alternatives)
      : space_(support.space()),
        family_(family),
        grid_(on_every_group ? ProcessGrid(support.grid.space, support.grid.space.size())
                             : support.grid),
        holders_(on_every_group ? support.grid.ensemble : Comm()),
        series_(std::move(series)),
        store_(std::move(store)),
        alternatives_(std::move(alternatives)) {
    const int shown = on_every_group ? std::min(series_.modes, most_shown) : series_.modes;
    properties_ = {.coefficient_scales = series_.weights.values,
                   .shown = shown,
                   .monitored = std::min(shown, usually_monitored),
                   .sd = series_.weights.field_sd,
                   // Where alpha changes, the scale's unit does too.
                   .scale = alternatives_ ? series_.weights.field_sd : series_.weights.scale};
    if (!on_every_group) return;
    spread_ = std::move(series_.basis);
    series_.is_on_every_group = true;
    series_.basis =
        replicated(*spread_, series_.modes, support.grid, grid_, space_.layout().owned());
    make_root();
  }

  LatentValues at(const SiteList& list, Vector mean, Use use) const override {
    const bool has_points = tail_ && tail_->has_points();
    const bool has_remainder = tail_ && list.remainder != SiteList::Remainder::ignored;
    const bool is_interpolated = root_ && !has_points;
    LatentValues values;
    if (is_interpolated) values.map = latent_field(*root_, space_, list.sites, mean, use);
    if (is_interpolated && !has_remainder) return values;

    std::shared_ptr<TallMatrix> own;
    if (has_points || !are_the_nodes(list.sites)) own = functions_at(list.sites);
    if (has_points) tail_->complete(list, own->share(), own->local());
    const TallMatrix& all = own ? *own : series_.basis.vectors;
    const ConstView rows = all.local().view().col_range(0, dimension());
    if (has_remainder) values.remainder = tail_->remainder(list, all.share(), rows);
    if (!is_interpolated) {
      values.map = std::make_shared<DenseMap>(rows, properties_.coefficient_scales, std::move(mean),
                                              grid_.ensemble, own);
    }
    return values;
  }

  std::optional<Matrix> remainder_draws(std::uint64_t seed, Purpose purpose, int first,
                                        int count) const override {
    if (!tail_) return std::nullopt;
    return tail_->remainder_draws(seed, purpose, first, count);
  }

  PriorChange reshaped(std::span<const double> values) const override {
    return alternatives_.value().at(values[0]);
  }

  const Series* series() const override { return &series_; }

  void save() const override {
    const Eigenbasis& basis = spread_ ? *spread_ : series_.basis;
    store_->save(basis.vectors, basis.values, basis.size());
  }

  OpenPrior* open() override {
    if (!series_.tail_variance || tail_) return nullptr;
    tail_ = std::make_unique<SeriesTail>(space_, family_, grid_, series_);
    return this;
  }
  Matrix add_loads(Matrix loads, double floor) override {
    return tail_->add_loads(std::move(loads), floor);
  }
  void add_functionals(Matrix loads) override { tail_->add_functionals(std::move(loads)); }
  void add_points(std::span<const Point> points, const Located& located, double floor) override {
    tail_->add_points(points, located, floor);
  }
  int added() const override { return tail_->added(); }

  void close() override {
    const int modes = series_.modes;
    if (added() == 0) return;
    Matrix& functions = series_.basis.vectors.local();
    functions = replicated_matrix(functions.rows(), modes + added(), holders_,
                                  [&](std::optional<View> all) {
                                    if (!all) return;
                                    copy(functions.view().col_range(0, modes), *all);
                                    tail_->copy_functions(all->col_range(modes, added()));
                                  });
    properties_.coefficient_scales.resize(modes + added(), 1.0);
    if (root_) make_root();
    if (alternatives_) alternatives_->set_added(products_of_added());
  }

 private:
  /// The integrals of the added functions' products. The group must have all their rows.
  Matrix products_of_added() const {
    Matrix functions(space_.size(), padded_width(added()));
    copy(series_.basis.vectors.local().view().col_range(series_.modes, added()), functions);
    space_.layout().update_ghosts(functions);
    const Vector mass = assemble(space_, Form::mass, Coefficient::constant(1));
    Matrix weighted(functions.rows(), functions.cols());
    space_.pattern().multiply(mass, functions, weighted);
    Matrix products = product(functions.view().col_range(0, added()),
                              weighted.view().col_range(0, added()), Op::transposed);
    space_.comm().sum_in_place(products.values());
    return products;
  }

  void make_root() {
    const ConstView functions = series_.basis.vectors.local();
    const std::span<const double> scales = properties_.coefficient_scales;
    root_.reset();
    root_.emplace(
        replicated_matrix(dimension(), space_.size(), holders_, [&](std::optional<View> fields) {
          for (int first = 0; first < dimension(); first += columns_at_once) {
            Matrix block(space_.size(), std::min(columns_at_once, dimension() - first));
            copy(functions.col_range(first, block.cols()), block);
            space_.layout().update_ghosts(block);
            scale_columns(block, scales.subspan(first));
            if (fields) transpose(block, fields->row_range(first, block.cols()));
          }
        }));
  }

  std::shared_ptr<TallMatrix> functions_at(std::span<const Site> sites) const {
    const SparseRows evaluation = space_.evaluation(sites);
    ColumnStore unsaved;
    return std::make_shared<TallMatrix>(map_basis(
        series_.basis, dimension(), space_, grid_, evaluation.rows(), unsaved,
        [&](const Matrix& functions, View values) { evaluation.apply(functions, values); },
        [](int /*done*/) {}));
  }

  bool are_the_nodes(std::span<const Site> sites) const {
    const bool here = std::ssize(sites) == space_.layout().owned() &&
                      std::ranges::equal(sites, space_.owned_sites(), {}, &Site::x, &Site::x);
    return !space_.comm().any(!here);
  }

  const Space& space_;
  const SystemFamily& family_;
  ProcessGrid grid_;  ///< over which series_ is spread
  Comm holders_;      ///< the ranks whose parts of it are the same
  Series series_;
  std::optional<Eigenbasis> spread_;  ///< as it is stored, where series_ is not
  std::unique_ptr<ColumnStore> store_;
  std::optional<SeriesFamily> alternatives_;  ///< if alpha is unknown
  std::optional<DenseRoot> root_;             ///< where each group has the whole field
  std::unique_ptr<SeriesTail> tail_;
};

}  // namespace

std::unique_ptr<Prior> make_series_prior(const Support& support, const SystemFamily& family,
                                         Series series, std::unique_ptr<ColumnStore> store,
                                         bool on_every_group,
                                         std::optional<SeriesFamily> alternatives) {
  return std::make_unique<SeriesPrior>(support, family, std::move(series), std::move(store),
                                       on_every_group, std::move(alternatives));
}

}  // namespace eigenbayes::detail
