#include "app/starter_cases.hpp"

#include "core/error.hpp"
#include "core/files.hpp"

namespace eigenbayes::detail {
namespace {

constexpr std::string_view heat_case =
    R"toml(# The initial temperature of a plate, from noisy readings taken later.
# Run it with: eigenbayes run case.toml -o results
# Any consistent units will do.

[mesh]
shape = "ellipse"          # or interval, box, ellipsoid, polygon, or file = "part.geo"
semi_axes = [1.0, 0.75]    # The cells' size and degree are chosen for you.

[model]
kind = "heat"              # capacity du/dt - div(conductivity grad u) = source
conductivity = "2 + x"     # a number, an expression, or by region: { steel = 45, foam = 0.03 }
time = 0.01                # of the readings, unless their table has a column t

[model.boundary]           # by Gmsh physical name; `rest` is whatever is not named
rest = { dirichlet = 20 }  # or { neumann = 0 }, or { robin = 5, ambient = 20 }

[prior]                    # Its mean follows the boundary's temperature.
kind = "series"
alpha = 2                  # Larger is smoother.
sd = 2                     # how far from its mean you expect the field to be

[data]
sigma = 0.05               # the noise's standard deviation
# file = "readings.csv"    # your own readings, in the columns x, y and value

[truth]                    # This simulates readings. Remove it when you have your own.
field = "20 + 5*exp(-12*((x - 0.3)^2 + (y - 0.1)^2))"
points = 500

[[functional]]             # the integral of weight times the unknown, with its interval
name = "mean_temperature"
weight = "1 / (pi * 0.75)"

[output]
# probes = "points.csv"    # where to report the field, in the columns x and y
)toml";

constexpr std::string_view poisson_case =
    R"toml(# The conductivity of a rod, from noisy readings of its steady temperature.
# Run it with: eigenbayes run case.toml -o results

[mesh]
shape = "interval"         # or box, ellipse, ellipsoid, polygon, or file = "part.geo"
lower = 0                  # The cells' size and degree are chosen for you.
upper = 1

[model]
kind = "poisson"           # -div(conductivity grad u) = source, with u = 0 on the boundary
source = 1

[prior]                    # for the conductivity's logarithm
kind = "matern"            # or regions, or series
nu = 2                     # Larger is smoother.
length = 0.3               # over which it changes
sd = 1

[data]
sigma = 0.002              # the noise's standard deviation
# file = "readings.csv"    # your own readings, in the columns x and value

[truth]                    # This simulates readings. Remove it when you have your own.
field = "1 + 0.8*sin(2*pi*x)"
points = 20

[inference]
ess = 400                  # Chains run until they agree and hold this many effective samples.

[[functional]]             # the integral of weight times the unknown, with its interval
name = "mean_conductivity"
weight = 1
)toml";

}  // namespace

void write_starter_case(const std::string& model, const std::filesystem::path& folder,
                        Existing existing, Log& log) {
  const std::filesystem::path file = folder / "case.toml";
  if (is_present(file)) {
    // A starter case is meant to be edited, and is the user's from then on.
    const std::string text = is_plain_file(file) ? read_file(file) : "";
    if (text != heat_case && text != poisson_case) {
      refuse(
          "{} already exists, and is not as init writes it. Name another folder, or move it away.",
          file.string());
    }
    if (existing != Existing::overwrite) {
      refuse("{} already exists. Name another folder, or replace it with --overwrite.",
             file.string());
    }
  }
  make_folder(folder);
  write_file(file, model == "heat" ? heat_case : poisson_case);
  log.say(
      fmt::format("Wrote {0}. Run it with: eigenbayes run {0}", file.lexically_normal().string()));
}

}  // namespace eigenbayes::detail
