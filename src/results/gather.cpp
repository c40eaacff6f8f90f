#include "results/gather.hpp"

#include <numeric>

namespace eigenbayes::detail {
namespace {

/// `members` passes each member of an item to the function that it is given.
template <class Items, class Members>
void broadcast_each(Items& items, const Comm& world, const Members& members) {
  std::size_t count = items.size();
  world.broadcast(count);
  items.resize(count);
  for (auto& item : items) members(item, [&](auto&... parts) { (world.broadcast(parts), ...); });
}

template <class Value>
void broadcast_map(std::map<std::string, Value>& map, const Comm& world) {
  std::vector<std::pair<std::string, Value>> items(map.begin(), map.end());
  broadcast_each(items, world,
                 [](auto& item, const auto& share) { share(item.first, item.second); });
  map = {items.begin(), items.end()};
}

void gather_fields(std::optional<Results::Fields>& fields, const Comm& world) {
  if (!world.any(fields.has_value())) return;
  if (!fields) fields.emplace();
  VtkGrid& grid = fields->grid;
  const Comm group = std::exchange(fields->group, Comm());
  grid.points = group.gather<double>(grid.points);
  grid.cells = group.gather<std::int64_t>(grid.cells);
  for (auto* maps : {&grid.point_data, &grid.cell_data}) {
    for (NamedValues& map : *maps) map.values = group.gather<double>(map.values);
    broadcast_each(*maps, world, [](auto& map, const auto& share) { share(map.name, map.values); });
  }
  const auto share = [&](auto&... members) { (world.broadcast(members), ...); };
  share(grid.dim, grid.corners, grid.points, grid.cells);
}

}  // namespace

void read_draws(Results& results, const Comm& world) {
  if (!results.chains || !results.chains->draws.archive->can_save()) return;
  world.together([&] {
    KeptDraws& kept = results.chains->draws;
    const Variable& last = results.chains->variables.back();
    DrawSegment segment{std::vector<std::int64_t>(kept.per_chain()),
                        kept.collect({0, last.first + last.count})};
    std::iota(segment.steps.begin(), segment.steps.end(), 1);
    kept = in_memory(segment, kept.chains);
  });
}

void broadcast(Sheet& sheet, const Comm& world) {
  world.broadcast(sheet.has_header);
  broadcast_each(sheet.columns, world, [](auto& column, const auto& share) {
    share(column.heading, column.values, column.texts);
  });
}

void gather_results(Results& results, const Comm& world) {
  if (const auto covariance = std::exchange(results.spread_covariance, std::nullopt)) {
    Matrix whole(covariance->rows(), covariance->cols());
    covariance->for_each_panel(
        [&](int first, ConstView rows) { copy(rows, whole.view().row_range(first, rows.rows)); });
    results.arrays.push_back(named_array("coefficient_covariance", whole));
  }
  if (world.size() == 1) {
    if (results.fields) results.fields->group = Comm();
    return;
  }
  gather_fields(results.fields, world);
  broadcast_each(results.arrays, world, [](auto& array, const auto& share) {
    share(array.name, array.values, array.extents);
  });
  broadcast_map(results.texts, world);
  broadcast_map(results.indices, world);
  broadcast_map(results.labels, world);
  world.broadcast(results.summary.warnings);
  world.broadcast(results.summary.has_residual_pattern);
}

}  // namespace eigenbayes::detail
