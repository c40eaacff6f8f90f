#include "physics/experiment_map.hpp"

#include "core/sorted.hpp"
#include "physics/equation_maps.hpp"

namespace eigenbayes::detail {
namespace {

/// Some of a readout's readings, with the forms that they use.
struct Selection {
  Readout readout;
  std::vector<int> rows;
};

Selection select(const Readout& all, const std::function<bool(int experiment)>& is_wanted) {
  Selection part;
  std::vector<int> new_form(all.form_count(), -1);
  for (int form = 0; form < all.form_count(); ++form) {
    if (!is_wanted(all.experiments[form])) continue;
    new_form[form] = part.readout.form_count();
    part.readout.experiments.push_back(all.experiments[form]);
    all.is_point(form) ? part.readout.points.push_back(all.points[form])
                       : part.readout.weights.push_back(all.weight_of(form));
  }
  for (int row = 0; row < all.size(); ++row) {
    const auto [form, time] = all.readings[row];
    if (new_form[form] < 0) continue;
    part.readout.readings.push_back({new_form[form], time});
    part.rows.push_back(row);
  }
  return part;
}

void add_to_rows(const Matrix& part, std::span<const int> rows, View block) {
  for (int i = 0; i < part.rows(); ++i) {
    for (int c = 0; c < block.cols; ++c) block(rows[i], c) += part(i, c);
  }
}

/// The experiments that have the same matrices.
struct Group {
  std::unique_ptr<Level> level;  ///< null if the model's own serves
  std::unique_ptr<FieldMap> map;
  std::vector<int> rows;
  std::vector<int> inputs;  ///< where the whole has each of the map's
};

/// Each unknown's sites are those over which every group integrates, then each group's pointwise
/// ones, and last those that are read directly.
class ExperimentMap final : public FieldMap {
 public:
  ExperimentMap(const DistributedMesh& mesh, const EquationOptions& options, const Readout& readout,
                std::vector<Group> groups)
      : FieldMap(mesh, readout.size()), mesh_(mesh), groups_(std::move(groups)) {
    for (int k = 0; k < std::ssize(options.unknowns); ++k) {
      const int first = inputs();
      const auto shared = static_cast<int>(groups_[0].map->pointwise(k).begin);
      std::vector<Site> sites(groups_[0].map->sites(k).begin(),
                              groups_[0].map->sites(k).begin() + shared);
      for (Group& group : groups_) {
        for (int s = 0; const Site& site : group.map->sites(k)) {
          group.inputs.push_back(first + (s < shared ? s : static_cast<int>(sites.size())));
          if (s++ >= shared) sites.push_back(site);
        }
      }
      for (int row = 0; row < readout.size(); ++row) {
        const int form = readout.readings[row].form;
        const auto& direct = options.experiments[readout.experiments[form]].direct;
        if (!direct || direct->unknown != k) continue;
        direct_.push_back({row, first + static_cast<int>(sites.size()), k, direct->link});
        sites.push_back(readout.points[form]);
      }
      const int pointwise = static_cast<int>(sites.size()) - shared;
      add_sites(std::move(sites), pointwise);
    }
  }

  void evaluate(ConstView unknowns, View readings) override {
    through_groups(&FieldMap::evaluate, unknowns, readings);
    slopes_ = Matrix(static_cast<int>(direct_.size()), unknowns.cols);
    for (int d = 0; const auto& [row, input, unknown, link] : direct_) {
      for (int c = 0; c < unknowns.cols; ++c)
        readings(row, c) = invert_link(link, unknowns(input, c));
      link_slopes(link, unknowns.row(input), slopes_.row(d++));
    }
  }

  void apply(ConstView changes, View readings) override {
    through_groups(&FieldMap::apply, changes, readings);
    for (int d = 0; d < std::ssize(direct_); ++d) {
      for (int c = 0; c < changes.cols; ++c)
        readings(direct_[d].row, c) = changes(direct_[d].input, c) / slope(d, c);
    }
  }

  void apply_transposed(ConstView weights, View gradients) override {
    set_zero(gradients);
    for (const Group& group : groups_) {
      Matrix part(group.map->inputs(), weights.cols);
      group.map->apply_transposed(select_rows(weights, group.rows), part);
      add_to_rows(part, group.inputs, gradients);
    }
    for (int d = 0; d < std::ssize(direct_); ++d) {
      for (int c = 0; c < weights.cols; ++c)
        gradients(direct_[d].input, c) += weights(direct_[d].row, c) / slope(d, c);
    }
  }

  double cost() const override {
    double sum = 0;
    for (const Group& group : groups_) sum += group.map->cost();
    return sum;
  }

  Vector predict(std::span<const Coefficient> unknowns) override {
    Vector readings(outputs());
    for (const Group& group : groups_)
      add_to_rows(Matrix(as_column(group.map->predict(unknowns))), group.rows,
                  as_writable_column(readings));
    mesh_.comm().together([&] {
      for (const auto& [row, input, unknown, link] : direct_)
        readings[row] =
            invert_link(link, unknowns[unknown].at(sites(unknown)[input - first_input(unknown)]));
    });
    return readings;
  }

  Baseline baseline() const override { return groups_[0].map->baseline(); }
  bool set_numbers(std::span<const double> values) override {
    return count([&](FieldMap& map) { return map.set_numbers(values); }) == groups_.size();
  }
  bool wants_reduced_basis() override {
    return count(&FieldMap::wants_reduced_basis) == groups_.size();
  }
  bool enrich_reduced_basis() override { return count(&FieldMap::enrich_reduced_basis) > 0; }
  bool use_reduced_basis(bool wanted) override {
    return count([&](FieldMap& map) { return map.use_reduced_basis(wanted); }) == groups_.size();
  }
  void set_tolerance(double tolerance) override {
    for (const Group& group : groups_) group.map->set_tolerance(tolerance);
  }
  void expect_columns(int columns) override {
    for (const Group& group : groups_) group.map->expect_columns(columns);
  }

  // Each reading has a form of its own group. The direct ones share a last form, without weights.
  LagModel lag_model() override {
    const auto models = std::make_shared<std::vector<LagModel>>();
    std::vector<int> first_form{0};
    for (const Group& group : groups_) {
      const LagModel& model = models->emplace_back(group.map->lag_model());
      first_form.push_back(first_form.back() +
                           (model.parts.empty() ? 0 : model.parts[0].weights.rows()));
    }
    LagModel whole{.form = std::vector<int>(outputs(), first_form.back()), .owner = models};
    for (std::size_t g = 0; g < groups_.size(); ++g) {
      const LagModel& model = (*models)[g];
      for (const auto& [unknown, filter, weights] : model.parts) {
        whole.parts.push_back({unknown, filter, Matrix(first_form.back() + 1, weights.cols())});
        copy(weights, whole.parts.back().weights.view().row_range(first_form[g], weights.rows()));
      }
      for (std::size_t i = 0; i < model.form.size() && !model.parts.empty(); ++i)
        whole.form[groups_[g].rows[i]] = first_form[g] + model.form[i];
    }
    return whole;
  }

  std::optional<TimeStepping> time_stepping() override {
    std::optional<TimeStepping> all;
    for (const Group& group : groups_) {
      const std::optional<TimeStepping> own = group.map->time_stepping();
      all = all && own ? TimeStepping{all->solves + own->solves, std::max(all->error, own->error)}
                       : own;
    }
    return all;
  }

  States states(ConstView changes) override {
    States all;
    for (const Group& group : groups_) {
      States own =
          group.map->states(changes.cols > 0 ? select_rows(changes, group.inputs) : Matrix());
      std::ranges::move(own.blocks, std::back_inserter(all.blocks));
      std::ranges::move(own.adjoints, std::back_inserter(all.adjoints));
      all.weight = std::move(own.weight);
    }
    return all;
  }

 private:
  void through_groups(void (FieldMap::*product)(ConstView, View), ConstView inputs, View readings) {
    set_zero(readings);
    for (const Group& group : groups_) {
      Matrix part(group.map->outputs(), inputs.cols);
      (*group.map.*product)(select_rows(inputs, group.inputs), part);
      add_to_rows(part, group.rows, readings);
    }
  }

  /// Asks every group, since each call is collective.
  std::size_t count(const std::function<bool(FieldMap&)>& holds) {
    return std::ranges::count_if(groups_, [&](const Group& group) { return holds(*group.map); });
  }

  double slope(int direct, int column) const {
    return direct_[direct].link == Link::identity
               ? 1
               : slopes_(direct, slopes_.cols() > 1 ? column : 0);
  }

  struct DirectReading {
    int row, input, unknown;
    Link link;  ///< that is undone
  };
  const DistributedMesh& mesh_;
  std::vector<Group> groups_;
  std::vector<DirectReading> direct_;
  Matrix slopes_;  ///< of those links, at each column that was evaluated
};

}  // namespace

std::unique_ptr<FieldMap> make_experiment_map(const Level& level, const StatedEquation& stated,
                                              Readout readout,
                                              std::span<const UnknownField> unknowns) {
  const EquationOptions& options = stated.equation->options;
  readout.experiments.resize(readout.form_count(), options.shown);
  const auto key_of = [&](int experiment) {
    return options.experiments[experiment].boundary.key(false);
  };
  std::vector<int> leaders;  // the first experiment of each group
  bool has_direct = false;
  for (const int experiment :
       sorted_distinct(level.space.comm().all_gather<int>(sorted_distinct(readout.experiments)))) {
    if (options.experiments[experiment].direct) {
      has_direct = true;
    } else if (std::ranges::count(leaders, key_of(experiment), key_of) == 0) {
      leaders.push_back(experiment);
    }
  }
  if (leaders.empty()) leaders.push_back(0);
  if (!has_direct && leaders.size() == 1 && key_of(leaders[0]) == key_of(0))
    return make_equation_map(level, stated, std::move(readout), unknowns);

  std::vector<Group> groups;
  for (const int leader : leaders) {
    std::vector<bool> is_member;
    is_member.reserve(options.experiments.size());
    for (int other = 0; other < std::ssize(options.experiments); ++other)
      is_member.push_back(!options.experiments[other].direct && key_of(other) == key_of(leader));
    auto [part, rows] = select(readout, [&](int experiment) { return is_member[experiment]; });
    Group& group = groups.emplace_back(Group{.rows = std::move(rows)});
    if (key_of(leader) != key_of(0))
      group.level = level.under(boundary_at_start(stated, {}, leader));
    group.map =
        make_equation_map(group.level ? *group.level : level, stated, std::move(part), unknowns);
  }
  return std::make_unique<ExperimentMap>(level.mesh(), options, readout, std::move(groups));
}

BoundaryOptions boundary_at_start(const StatedEquation& stated, std::span<const double> unknowns,
                                  int experiment) {
  const Equation& equation = *stated.equation;
  const TimeFunctions functions(equation, *stated.histories, {}, 0);
  BoundaryOptions boundary = equation.options.experiments[experiment].boundary;
  for (BoundaryCondition& condition : boundary.conditions) {
    condition.transfer = equation.at(condition.transfer, stated.numbers);
    condition.value = condition.value.transformed([&](Expression value) {
      if (condition.kind == BoundaryKind::neumann) return Expression(0);
      for (std::size_t k = 0; k < equation.options.unknowns.size(); ++k)
        value =
            value.with(equation.options.unknowns[k].name, k < unknowns.size() ? unknowns[k] : 0);
      return functions.at(equation.at(value, stated.numbers), 0);
    });
  }
  return boundary;
}

}  // namespace eigenbayes::detail
