#pragma once

#include <map>
#include <memory>

#include "eigenbayes/eigenbayes.hpp"
#include "eigenbayes/plan.hpp"

// The command line's commands as functions. See docs/api.md. Each is collective over the options'
// communicator, gives every rank the whole result, and throws on all of them or none.
namespace eigenbayes {

/// It has either numbers, where NaN is a gap, or texts.
struct Column {
  std::string name;
  std::vector<double> values;
  std::vector<std::string> texts;
};
using Table = std::vector<Column>;

/// Row-major.
struct Array {
  std::vector<double> values;
  std::vector<std::int64_t> extents;
};

struct Case {
  std::filesystem::path file;
  /// TOML, in place of the file's. `file` then only names it in messages, and its paths are
  /// relative to that.
  std::optional<std::string> text;
  std::vector<std::string> set;  ///< each KEY=VALUE, as for --set
  /// The case may name one of these wherever it would name a table's file.
  std::map<std::string, Table> tables;
};

struct CaseOptions {
  std::filesystem::path folder;  ///< for the results; if it is empty, no file is written
  bool overwrite = false;
  bool resume = false;
  std::filesystem::path reuse;  ///< an earlier result folder, whose basis and G may serve
  bool trust_drawing = false;
  std::vector<std::string> petsc_options;
  bool quiet = false;
  MPI_Comm communicator = MPI_COMM_WORLD;
  Hooks hooks;
};

/// The mesh of fields.hdf, with its maps. A cell's corners are ordered with x fastest.
struct Maps {
  Array points;  ///< each with the mesh's own number of coordinates
  std::vector<std::int64_t> cells;
  int corners = 0;
  Table on_points, on_cells;
  int degree = 1;  ///< of the elements that the cells were cut from
};

/// What a command found. Copies share it. docs/output.md describes the names.
class Result {
 public:
  explicit Result(std::shared_ptr<detail::Findings> findings) : findings_(std::move(findings)) {}
  /// The same view of a user's own model.
  explicit Result(const Posterior& posterior) : findings_(posterior.findings) {}

  /// The text of summary.json.
  std::string summary() const;
  bool converged() const;
  std::vector<std::string> warnings() const;
  /// A functional, a number or an inferred scale.
  Estimate estimate(const std::string& name) const;
  /// "probes", "states", "histories", "study" or "sensors". It is empty if there is none.
  Table table(const std::string& name) const;
  /// The numbers of result.h5, and its texts.
  std::map<std::string, Array> arrays() const;
  std::map<std::string, std::vector<std::string>> texts() const;
  std::optional<Maps> maps() const;
  /// The variables of chains.nc, by chain and draw.
  std::map<std::string, Array> chains() const;
  /// Writes a result folder. Call it on one rank.
  void save(const std::filesystem::path& folder, bool overwrite = false) const;

  // The rest is collective. Points are given one after another, and a field by its name, which the
  // first does not need.

  /// The columns of probes.csv. After chains, only those that the maps have.
  Table at(Values points, const std::string& field = {}) const;
  /// Joint draws at the points, a row each. Chains have none but those that they stored.
  Array draws(Values points, int count, const std::string& field = {}) const;
  /// Writes chains.nc under this name. Without chains it has `count` independent draws.
  void save_draws(const std::filesystem::path& file, int count) const;
  /// The eigenfunctions, with a row for each point.
  Array basis_at(Values points) const;
  /// G, with a row for each reading and a column for each eigenfunction.
  Array forward_matrix() const;
  /// The result for other values of the same readings, in the order of data/value.
  Result update(Values values, const Hooks& hooks = {}) const;

 private:
  std::shared_ptr<detail::Findings> findings_;
};

Result run(const Case& source, const CaseOptions& options = {});
Result basis(const Case& source, const CaseOptions& options = {});
/// `vary` is KEY=A,B,... or empty.
Result study(const Case& source, const std::string& vary, int replicates,
             const CaseOptions& options = {});
/// Chooses where to put this many more sensors. They are in the table "sensors".
Result place(const Case& source, int sensors, const CaseOptions& options = {});
Table simulate(const Case& source, const CaseOptions& options = {});
Plan check(const Case& source, const CaseOptions& options = {});

/// The maps at some points. It does not communicate.
Table interpolate(const Maps& maps, Values points);

}  // namespace eigenbayes
