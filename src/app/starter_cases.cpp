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

constexpr std::string_view aquifer_case =
    R"toml(# The transmissivity of an aquifer between two rivers, from two pumping tests and a few cores.
# Run it with: eigenbayes run case.toml -o results
# Any consistent units will do. These are m and days.

[mesh]
shape = "box"              # or polygon, ellipse, or file = "valley.geo"
upper = [1000, 600]        # The cells' size and degree are chosen for you.

[model]
kind = "poisson"           # -div(transmissivity grad u) = source, for the change of head u
# For tests that do not settle: kind = "heat", the storativity as capacity, initial = 0, and
# conductivity = "T" with the prior below as [unknown.T]. The tables then need a column t.

[model.boundary]
left = { dirichlet = 0 }   # The rivers hold the head.
right = { dirichlet = 0 }
rest = { neumann = 0 }

[prior]                    # for the transmissivity's logarithm
kind = "matern"
nu = 1.5                   # Larger is smoother.
mean = "log(150)"
sd = 1
length = [400, 200]        # along x and y; or one number, or "infer"
# angle = 0.3              # turns those axes, in radians

[data]                     # what the experiments' tables have in common
sigma = 0.02               # the noise's standard deviation, or "infer"

[[experiment]]
name = "west"
point_source = [{ at = [270, 380], strength = -500 }]  # A pumped well is negative.
data.file = "west.csv"     # Put your own readings in these tables.

[[experiment]]
name = "east"
point_source = [{ at = [720, 230], strength = -800 }]
data.file = "east.csv"

[[experiment]]
name = "cores"             # readings of the logarithm; of = "unknown" is the transmissivity itself
data = { file = "cores.csv", of = "latent", sigma = 0.3 }

[truth]                    # The tables were simulated from this. Remove it when you have your own.
field = "150 * exp(0.8 * sin(x / 200) * cos(y / 170))"

[[functional]]             # a number that you want, with its interval
name = "mean_transmissivity"
average = true

[units]                    # labels only
length = "m"
value = "m"
)toml";

constexpr std::string_view west_table = R"(x,y,value
120,150,-0.383
180,500,-0.934
400,260,-0.918
450,520,-0.904
560,110,-0.611
640,420,-0.488
850,480,-0.183
880,140,-0.166
720,230,-0.410
)";
constexpr std::string_view east_table = R"(x,y,value
120,150,-0.356
180,500,-0.352
400,260,-1.036
450,520,-0.918
560,110,-1.390
640,420,-1.204
850,480,-0.561
880,140,-1.003
270,380,-0.621
)";
constexpr std::string_view cores_table = R"(x,y,value
180,500,4.338
560,110,5.036
850,480,5.527
)";

constexpr std::string_view plume_case =
    R"toml(# Where a gas was released, from detectors that read it as the wind carries it past.
# Run it with: eigenbayes run case.toml -o results
# Any consistent units will do. These are m, s and ppm.

[mesh]
shape = "box"              # or polygon, ellipse, or file = "site.geo"
upper = [100, 50]          # The cells' size and degree are chosen for you.

[model]
kind = "heat"              # du/dt + velocity . grad u - div(conductivity grad u) + reaction u = 0
velocity = ["1.5 + 0.02 * y", 0.1]  # the wind along x and y: numbers or expressions
conductivity = [2, 0.8]    # the diffusivity: one number, one for each axis, or a tensor's rows
reaction = 0.005           # the rate of decay

[model.boundary]
left = { dirichlet = 0 }   # Clean air comes in,
bottom = { dirichlet = 0 }
rest = { neumann = 0 }     # and the gas leaves with the wind.

[prior]                    # for the concentration at t = 0
kind = "matern"
nu = 2                     # Larger is smoother.
length = 15                # over which it changes
sd = 15

[data]
sigma = 0.5                # the noise's standard deviation
# file = "logger.csv"      # your own readings: times or timestamps, and a column for each detector
# sensors = { D1 = [60, 20], D2 = [80, 35] }  # each column's heading, and its detector's place

[truth]                    # This simulates readings. Remove it when you have your own.
field = "60 * exp(-((x - 25)^2 + (y - 22)^2) / 100)"
points = 20
times = { from = 6, to = 40, step = 2 }

[[functional]]
name = "peak"
take = "max"               # how strong the release was, and where
above = 50                 # and the probability that it passed this

[units]                    # labels only
length = "m"
time = "s"
value = "ppm"

[output]
# times = [10, 20, 30]     # when to map the plume
)toml";

/// The files of each kind, of which the first is the case.
struct StarterFile {
  std::string_view kind, name, text;
};

constexpr std::string_view case_name = "case.toml";
constexpr std::array<StarterFile, 9> starters{{{"heat", case_name, heat_case},
                                               {"poisson", case_name, poisson_case},
                                               {"flux", case_name, flux_case},
                                               {"properties", case_name, properties_case},
                                               {"aquifer", case_name, aquifer_case},
                                               {"aquifer", "west.csv", west_table},
                                               {"aquifer", "east.csv", east_table},
                                               {"aquifer", "cores.csv", cores_table},
                                               {"plume", case_name, plume_case}}};

// A starter's files are meant to be edited, and are the user's from then on.
void require_replaceable(const std::filesystem::path& file, Existing existing) {
  if (!is_present(file)) return;
  const std::string text = is_plain_file(file) ? read_file(file) : "";
  if (std::ranges::count(starters, text, &StarterFile::text) == 0) {
    refuse("{} already exists, and is not as init writes it. Name another folder, or move it away.",
           file.string());
  }
  if (existing != Existing::overwrite)
    refuse("{} already exists. Name another folder, or replace it with --overwrite.",
           file.string());
}

}  // namespace

std::vector<std::string> starter_names() {
  std::vector<std::string> names;
  for (const StarterFile& file : starters) {
    if (file.name == case_name) names.emplace_back(file.kind);
  }
  return names;
}

void write_starter_case(const std::string& model, const std::filesystem::path& folder,
                        Existing existing, Log& log) {
  for (const StarterFile& file : starters) {
    if (file.kind == model) require_replaceable(folder / file.name, existing);
  }
  make_folder(folder);
  for (const StarterFile& file : starters) {
    if (file.kind == model) write_file(folder / file.name, file.text);
  }
  log.say(fmt::format("Wrote {0}. Run it with: eigenbayes run {0}",
                      (folder / case_name).lexically_normal().string()));
}

}  // namespace eigenbayes::detail
