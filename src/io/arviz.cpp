#include "io/arviz.hpp"

#include <numeric>

#include "core/text.hpp"
#include "io/hdf5_file.hpp"

namespace eigenbayes::detail {
namespace {

void declare(Hdf5Writer& out, const KeptDraws& draws, const ArvizVariable& variable,
             std::set<std::string>& coordinates) {
  std::vector<std::string> axes{"chain", "draw"};
  Extents extents{draws.chains, draws.per_chain()};
  if (!variable.axis.empty()) {
    axes.push_back(variable.axis);
    extents.push_back(variable.columns.size());
  }
  out.create(variable.path, variable.is_flag ? ValueType::byte : ValueType::real, extents);
  if (variable.is_flag) out.set_attribute(variable.path, "dtype", "bool");
  const std::string group = variable.path.substr(0, variable.path.find('/') + 1);
  for (int k = 0; k < std::ssize(axes); ++k) {
    if (coordinates.insert(group + axes[k]).second) {
      std::vector<std::int64_t> numbers(extents[k]);
      std::iota(numbers.begin(), numbers.end(), 0);
      out.write(group + axes[k], numbers);
    }
    out.label_axis(variable.path, k, axes[k]);
  }
}

}  // namespace

const char* variable_name_fault(const std::string& name, std::set<std::string>& taken) {
  if (name.empty() || name != excerpt(name, 100) || name.find('/') != std::string::npos) {
    return "must have 1 to 100 characters, and no / or control character.";
  }
  taken.insert({"chain", "draw", "mode", "probe", "probes", "coefficients", "sigma", "scale",
                "correlation_time", "states", "."});
  return taken.insert(name).second ? nullptr : "is already in use. Choose another.";
}

void write_arviz(const std::filesystem::path& file, const KeptDraws& draws,
                 const std::vector<ArvizVariable>& variables) {
  Hdf5Writer out(file);
  std::set<std::string> coordinates;
  std::int64_t columns = 0;
  for (const ArvizVariable& variable : variables) {
    declare(out, draws, variable, coordinates);
    columns = std::max(columns, variable.columns.end);
  }
  std::int64_t written = 0;
  for (int s = draws.first_segment; s < draws.archive->segments(); ++s) {
    const DrawSegment segment = draws.archive->read(s, {0, columns});
    const std::vector<int> kept = draws.kept_in(segment);
    const auto length = static_cast<int>(segment.steps.size());
    for (const ArvizVariable& variable : variables) {
      Matrix block(static_cast<int>(kept.size()), variable.columns.size());
      for (int chain = 0; chain < draws.chains; ++chain) {
        for (int q = 0; q < block.cols(); ++q) {
          const std::span<const double> row =
              segment.values.row(static_cast<int>(variable.columns.begin) + q);
          for (int k = 0; k < block.rows(); ++k) block(k, q) = row[chain * length + kept[k]];
        }
        out.fill(variable.path, {chain, written, 0}, std::as_const(block).view());
      }
    }
    written += std::ssize(kept);
  }
  out.commit();
}

}  // namespace eigenbayes::detail
