#include "app/starter_cases.hpp"

#include <algorithm>
#include <array>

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

[[functional]]             # a number that you want, with its interval
name = "mean_temperature"
average = true

[[functional]]
name = "peak"
take = "max"               # how hot it was, and where
above = 25                 # and the probability that it passed this

[units]                    # labels only
length = "m"
time = "s"
value = "°C"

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

constexpr std::string_view flux_case =
    R"toml(# The heat flux into a steel wall over time, from thermocouples inside it.
# Run it with: eigenbayes run case.toml -o results
# Any consistent units will do. These are m, s, W and degrees Celsius.

[mesh]
shape = "interval"         # or box, ellipse, ellipsoid, polygon, or file = "part.step"
upper = 0.02               # The cells' size and degree are chosen for you.

[model]
kind = "heat"              # capacity du/dt - div(conductivity grad u) = source
conductivity = 16
capacity = 3.9e6           # density times specific heat
initial = 20

[model.boundary]
left = { neumann = "q" }   # the flux into the wall
right = { robin = 300, ambient = 20 }  # or ambient = "air", with the next two lines
# [history.air]
# column = "Air"           # a column of your logger's file

[unknown.q]
kind = "history"
nu = 1.5                   # Larger is smoother.
length = 10                # the time over which it changes
sd = 3e4                   # how large you expect it to be

[data]
sigma = 0.05               # the noise's standard deviation, or "infer"
# file = "logger.csv"      # your own readings: times or timestamps, and a column for each sensor
# sensors = { TC1 = 0.002, TC2 = 0.008 }  # each column's heading, and its sensor's place
# offset = 0.5             # the sd of each sensor's constant error

[truth]                    # This simulates readings. Remove it when you have your own.
q = "5e4 * exp(-((t - 25) / 8)^2)"
points = 4
times = { from = 0.5, to = 60, step = 0.5 }

[output]
# times = [10, 20, 30]     # when to report the flux and the temperature
# probes = "points.csv"    # where to report the temperature, in a column x
)toml";

constexpr std::string_view properties_case =
    R"toml(# The conductivity of a rod and its loss to the air, from thermocouples along it.
# Run it with: eigenbayes run case.toml -o results
# Any consistent units will do. These are m, s, W and degrees Celsius.

[mesh]
shape = "interval"         # or box, ellipse, ellipsoid, polygon, or file = "part.step"
upper = 0.2                # The cells' size and degree are chosen for you.

[model]
kind = "heat"              # capacity du/dt - div(conductivity grad u) + reaction u = source
conductivity = "k"         # An unknown number may stand in any expression.
capacity = 3.2e6           # density times specific heat
reaction = "loss"          # With the source, the rod loses loss * (u - 20) to the air.
source = "loss * 20"
initial = 20

[model.boundary]
left = { neumann = "heater" }
right = { neumann = 0 }    # insulated

[history.heater]           # the flux into the rod
times = [0, 300, 600]      # or column = "Heater", from your logger's file
values = [4e4, 0, 0]
between = "hold"

[unknown.k]
kind = "number"
median = 100               # 100, give or take a factor of 2
factor = 2                 # or mean and sd, or lower and upper

[unknown.loss]
kind = "number"
median = 3000
factor = 3

[data]
sigma = 0.05               # the noise's standard deviation, or "infer"
offset = 0.3               # the sd of each sensor's constant error
# file = "logger.csv"      # your own readings: times or timestamps, and a column for each sensor
# sensors = { TC1 = 0.02, TC2 = 0.08 }  # each column's heading, and its sensor's place

[truth]                    # This simulates readings. Remove it when you have your own.
k = 115
loss = 2200
points = 4
times = { from = 5, to = 600, step = 5 }

[output]
times = { from = 0, to = 600, step = 20 }  # when to report the temperature
)toml";

struct Starter {
  std::string_view name;
  std::string_view text;
};

constexpr std::array starters{Starter{"heat", heat_case}, Starter{"poisson", poisson_case},
                              Starter{"flux", flux_case}, Starter{"properties", properties_case}};

}  // namespace

std::vector<std::string> starter_names() {
  std::vector<std::string> names;
  names.reserve(starters.size());
  for (const Starter& starter : starters) names.emplace_back(starter.name);
  return names;
}

void write_starter_case(const std::string& model, const std::filesystem::path& folder,
                        Existing existing, Log& log) {
  const std::filesystem::path file = folder / "case.toml";
  if (is_present(file)) {
    // A starter case is meant to be edited, and is the user's from then on.
    const std::string text = is_plain_file(file) ? read_file(file) : "";
    if (std::ranges::count(starters, text, &Starter::text) == 0) {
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
  write_file(file, std::ranges::find(starters, model, &Starter::name)->text);
  log.say(
      fmt::format("Wrote {0}. Run it with: eigenbayes run {0}", file.lexically_normal().string()));
}

}  // namespace eigenbayes::detail
