#include "fem/field.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

namespace eigenbayes::detail {
namespace {

template <Operation operation>
Coefficient combined(const Coefficient& a, const Coefficient& b) {
  Coefficient result{[left = a.at, right = b.at](const Site& site) {
                       return operate(operation, left(site), right(site));
                     },
                     a.constant_by_region && b.constant_by_region};
  if (result.constant_by_region) return result;
  if (a.bounds || b.bounds) {
    result.bounds = [a, b](const CellPart& part) {
      Enclosure left = a.enclose(part);
      if (operation == Operation::multiply && left.range.is_zero()) return left;
      return enclose(operation, std::move(left), b.enclose(part), part.hull);
    };
  }
  result.expressions = a.expressions;
  result.expressions.insert(result.expressions.end(), b.expressions.begin(), b.expressions.end());
  const bool has_left = !a.constant_by_region && !a.origin.empty();
  const bool has_right = !b.constant_by_region && !b.origin.empty() && a.origin != b.origin;
  result.origin = has_left && has_right ? a.origin + " with " + b.origin
                  : has_left            ? a.origin
                                        : b.origin;
  return result;
}

}  // namespace

std::vector<Site> one_site_of_each(std::span<const Site> sites, std::span<const int> classes) {
  std::vector<Site> firsts;
  for (std::size_t s = 0; s < sites.size(); ++s) {
    if (classes[s] == std::ssize(firsts)) firsts.push_back(sites[s]);
  }
  return firsts;
}

std::vector<int> match_groups(const std::vector<std::string>& names, const Groups& groups,
                              const std::string& origin, std::string_view noun) {
  constexpr int none = -1;
  std::vector<int> chosen(groups.label_count(), none);
  int rest = none;
  for (int i = 0; i < std::ssize(names); ++i) {
    const std::vector<int> tags = groups.find(names[i]);
    if (tags.empty() && names[i] == "rest") {
      rest = i;
      continue;
    }
    if (tags.empty()) {
      constexpr std::size_t longest_list = 1000;  // a CAD file can have thousands of faces
      refuse("{} names \"{}\", which is no {} of the mesh. Its {} groups are: {}.{}", origin,
             names[i], noun, noun, excerpt(groups.list(), longest_list),
             groups.remark.empty() ? "" : " " + groups.remark);
    }
    for (int label = 0; label < groups.label_count(); ++label) {
      if (std::ranges::none_of(tags, [&](int tag) { return groups.contains(label, tag); }))
        continue;
      if (chosen[label] != none) {
        refuse("{}: \"{}\" and \"{}\" overlap in the mesh. Keep one of them.", origin,
               names[chosen[label]], names[i]);
      }
      chosen[label] = i;
    }
  }
  for (int label = 0; label < groups.label_count(); ++label) {
    if (chosen[label] == none) chosen[label] = rest;
    if (chosen[label] != none) continue;
    const std::vector<int>& tags = groups.tags_of_label[label];
    if (tags.empty()) {
      refuse("{} leaves out the {} that is in no physical group. Cover it with `rest`.", origin,
             noun);
    }
    refuse("{} leaves out the {} {}. Add it, or cover it with `rest`.", origin, noun,
           groups.name_of(tags[0]));
  }
  return chosen;
}

Coefficient bind(const Field& field, const Mesh& mesh, Sign sign) {
  std::vector<Expression> by_label(mesh.regions.label_count(), field.everywhere);
  if (!field.by_region.empty()) {
    std::vector<std::string> names;
    names.reserve(field.by_region.size());
    for (const auto& [name, expression] : field.by_region) names.push_back(name);
    const std::vector<int> chosen = match_groups(names, mesh.regions, field.origin, "region");
    for (std::size_t i = 0; i < chosen.size(); ++i) by_label[i] = field.by_region[chosen[i]].second;
  }
  const bool constant = std::all_of(by_label.begin(), by_label.end(),
                                    [](const Expression& part) { return part.is_constant(); });
  return {
      [by_label, sign = std::max(sign, field.sign), origin = field.origin,
       &mesh](const Site& site) {
        const double value = by_label[mesh.region[site.cell]](site.x);
        const bool sign_fits =
            sign == Sign::any || value > 0 || (sign == Sign::non_negative && value == 0);
        if (std::isfinite(value) && sign_fits) return value;
        const auto need = std::array{"finite", "finite and not negative", "finite and positive"};
        refuse("{} is {:.6g} at {}. It must be {} throughout the domain.", origin, value,
               format_point(site.x, mesh.dim()), need[static_cast<int>(sign)]);
      },
      constant,
      field.is_zero(),
      [by_label, &mesh](const CellPart& part) {
        return by_label[mesh.region[part.cell()]].enclose(part.hull);
      },
      by_label,
      field.origin};
}

Coefficient function_of_time(const Field& field) {
  return {.at =
              [field](const Site& site) {
                const double value = field.everywhere({}, std::span(site.x).first(1));
                if (std::isfinite(value)) return value;
                refuse("{} is {} at t = {:.6g}. It must be finite.", field.origin, value,
                       site.x[0]);
              },
          .is_zero = field.is_zero(),
          .expressions = {field.everywhere},
          .origin = field.origin};
}

std::vector<Site> sites_in_time(std::span<const double> times) {
  std::vector<Site> sites;
  sites.reserve(times.size());
  for (const double t : times) sites.push_back({0, {}, {t, 0, 0}});
  return sites;
}

std::string Field::key() const {
  if (by_region.empty()) return everywhere.key() + '\0';
  std::string text;
  for (const auto& [region, expression] : by_region)
    text += region + '\0' + expression.key() + '\0';
  return text + '\0';
}

std::vector<Expression> Field::expressions() const {
  if (by_region.empty()) return {everywhere};
  std::vector<Expression> all;
  all.reserve(by_region.size());
  for (const auto& [region, expression] : by_region) all.push_back(expression);
  return all;
}

Field Field::transformed(const std::function<Expression(const Expression&)>& change) const {
  Field result = *this;
  if (by_region.empty()) result.everywhere = change(everywhere);
  for (auto& [region, expression] : result.by_region) expression = change(expression);
  return result;
}

Enclosure Coefficient::enclose(const CellPart& part) const {
  if (bounds) return bounds(part);
  if (constant_by_region) return Enclosure::constant(at(part.corners[0]));
  // The range only tells how much the features of other factors matter, so it errs on the large
  // side.
  double size = std::numeric_limits<double>::min();
  Site middle{part.cell(), {}, part.hull.centre};
  for (const Site& corner : part.corners)
    middle.xi = middle.xi + (1.0 / part.hull.corner_count) * corner.xi;
  for (const Site& corner : part.corners) {
    constexpr double inwards = 0.1;  // off the cell's sides, where it may be undefined
    size = std::max(size, std::abs(at({corner.cell, corner.xi + inwards * (middle.xi - corner.xi),
                                       corner.x + inwards * (middle.x - corner.x)})));
  }
  Enclosure guess = Enclosure::smooth({-2 * size, 2 * size});
  guess.features.emplace_back();
  return guess;
}

Coefficient operator+(const Coefficient& a, const Coefficient& b) {
  return b.is_zero ? a : combined<Operation::add>(a, b);
}

Coefficient operator-(const Coefficient& a, const Coefficient& b) {
  return b.is_zero ? a : combined<Operation::subtract>(a, b);
}

Coefficient operator*(const Coefficient& a, const Coefficient& b) {
  return combined<Operation::multiply>(a, b);
}

Coefficient operator/(const Coefficient& a, const Coefficient& b) {
  Coefficient quotient = combined<Operation::divide>(a, b);
  quotient.is_zero = a.is_zero;
  return quotient;
}

Coefficient compose(const std::function<double(double)>& function, const Coefficient& a) {
  Coefficient result = a;
  result.at = [function, inner = a.at](const Site& site) { return function(inner(site)); };
  result.is_zero = false;
  if (!a.bounds) return result;
  result.bounds = [function, inner = a.bounds](const CellPart& part) {
    return enclose_rising(function, inner(part), part.hull);
  };
  return result;
}

}  // namespace eigenbayes::detail
