#include "results/replicates.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

/// Where all ranks share each replicate, this many pass between two looks at the clock.
constexpr int shared_batch = 20;

/// The probes are spread evenly, so their mean squares give the norms.
void record_pointwise(const Columns& probes, const Vector& truth, double measure,
                      std::span<double> row) {
  const auto column = [&](const char* name) -> const Vector& {
    return find_column(probes, name)->second;
  };
  const auto count = static_cast<double>(truth.size());
  const Vector gap = combine(column("mean"), -1, truth);
  double covered = 0;
  for (std::size_t k = 0; k < truth.size(); ++k)
    covered += column("lower")[k] <= truth[k] && truth[k] <= column("upper")[k] ? 1 : 0;
  row[Replicates::error] = std::sqrt(measure * dot(gap, gap) / count);
  row[row.size() - Replicates::own_norm] = std::sqrt(measure * dot(truth, truth) / count);
  row[row.size() - Replicates::pointwise_coverage] = covered / count;
}

void record(const InverseProblem& problem, const Replicate& replicate, const Results& results,
            std::span<double> row) {
  const Summary& found = results.summary;
  const std::optional<SamplerReport>& sampler = found.posterior.sampler;
  if (found.error) {
    row[Replicates::error] = found.error->l2;
  } else if (!results.probes.empty()) {
    // Without a field they are a history's, whose error is its root mean square.
    const PointsOutput& probes = problem.outputs.probes.value();
    record_pointwise(results.probes, probes.truth.empty() ? replicate.at_points : probes.truth,
                     problem.outputs.body ? problem.discretisation->mesh.measure() : 1, row);
  } else {
    row[Replicates::error] = row[row.size() - Replicates::own_norm] =
        row[row.size() - Replicates::pointwise_coverage] = NAN;
  }
  row[Replicates::acceptance] = sampler ? sampler->acceptance : NAN;
  row[Replicates::converged] = found.posterior.converged() ? 1 : 0;
  auto next = row.begin() + Replicates::first_functional;
  for (std::size_t k = 0; k < found.functionals.size() + found.numbers.size(); ++k) {
    const Estimate& estimate = k < found.functionals.size()
                                   ? found.functionals[k]
                                   : found.numbers[k - found.functionals.size()];
    if (!estimate.truth && k >= replicate.functionals.size())
      break;  // A given truth has no shapes.
    const double truth = estimate.truth ? *estimate.truth : replicate.functionals[k];
    const double slack = 1e-12 * std::abs(truth);  // for an extreme that is a fixed boundary value
    *next++ = estimate.lower - slack <= truth && truth <= estimate.upper + slack ? 1 : 0;
    *next++ = (estimate.upper - estimate.lower) / 2;
  }
}

/// Runs batches of replicates on teams of ranks: all the ranks if the method needs them, and else
/// each space group on its own.
class Teams {
 public:
  Teams(Inversion& inversion, const Context& context)
      : inversion_(inversion), team_(inversion.problem().grid) {
    if (!inversion.needs_every_group()) {
      teams_ = team_.ensemble;
      team_ = ProcessGrid(team_.space, team_.space.size());
    }
    quiet_.set_stopping_point([this, &context] {
      if (team_.world.any(context.stop_requested())) throw Interrupted("");
    });
  }

  int batch() const { return inversion_.needs_every_group() ? shared_batch : teams_.size(); }

  /// Fills a row for each replicate from `first` on, the same on every rank, and adds their
  /// warnings. False, with the rows unfinished, if a stop was asked for meanwhile.
  bool run(int first, View rows, ReplicateWarnings& warnings) {
    Matrix found(rows.rows, rows.cols);
    std::vector<std::vector<std::string>> said(rows.rows);
    bool stopped = false;
    teams_.together([&] {
      try {
        for (int k = teams_.rank(); k < rows.rows; k += teams_.size()) {
          const Execution execution{team_, quiet_, std::make_shared<MemoryArchive>(team_.ensemble),
                                    first + k};
          const Replicate replicate = inversion_.problem().simulate(first + k);
          record(inversion_.problem(), replicate, inversion_.solve(replicate.values, execution),
                 found.row(k));
          said[k] = quiet_.warnings();
          quiet_.clear_warnings();
        }
      } catch (const Interrupted&) {
        stopped = true;
      }
    });
    teams_.sum_in_place(found.values());
    copy(found, rows);
    if (teams_.any(stopped)) return false;
    for (int k = 0; k < rows.rows; ++k) {
      teams_.broadcast(said[k], k % teams_.size());
      for (const std::string& warning : said[k]) warnings.add(first + k, warning);
    }
    return true;
  }

 private:
  Inversion& inversion_;
  ProcessGrid team_;
  Comm teams_;
  Log quiet_;
};

void save(const Replicates& replicates, Checkpoint& checkpoint, const std::string& file,
          const Comm& world) {
  checkpoint.save([&] {
    world.on_root([&] {
      const ConstView rows = replicates.rows.view().row_range(0, replicates.done);
      Hdf5Writer out(checkpoint / file, Comm(), Checksums::on);
      out.write("replicates", rows.values(), {rows.rows, rows.cols});
      out.write("truth_norm_and_observations",
                Vector{replicates.truth_norm, replicates.observations});
      out.write("warnings", replicates.warnings);
      out.write("replicate_warnings", replicates.own_warnings.to_text());
      out.commit();
    });
  });
  checkpoint.mark_saved();
}

}  // namespace

void Replicates::load(const Checkpoint& checkpoint, const std::string& file, const Comm& world) {
  if (!checkpoint.has(file)) return;
  world.together([&] {
    const Hdf5Reader in(checkpoint / file);
    const Matrix saved = in.read_matrix("replicates");
    done = std::min(saved.rows(), rows.rows());
    copy(saved.view().row_range(0, done), rows);
    const Vector sizes = in.read("truth_norm_and_observations");
    truth_norm = sizes.at(0);
    observations = sizes.at(1);
    warnings = in.read<std::string>("warnings");
    if (std::ranges::count(in.members("/"), "replicate_warnings") > 0)
      own_warnings = ReplicateWarnings::from_text(in.read<std::string>("replicate_warnings"), done);
  });
}

void Replicates::complete(Inversion& inversion, const std::string& label, const std::string& file,
                          Context& context) {
  Log& log = context.log;
  warnings = fmt::to_string(fmt::join(log.warnings(), "\n"));
  if (const auto& distance = inversion.problem().outputs.error) truth_norm = distance->truth_norm;
  observations = inversion.problem().data->size();
  const Log::Stage stage(log, inversion.samples() ? "sampling" : "posterior");
  Teams teams(inversion, context);
  Checkpoint* checkpoint = context.checkpoint();
  while (done < rows.rows()) {
    log.progress(fmt::format("{}: replicate {} of {}", label, done, rows.rows()));
    const int count = std::min(teams.batch(), rows.rows() - done);
    if (teams.run(done, rows.view().row_range(done, count), own_warnings)) done += count;
    if (checkpoint == nullptr) {
      log.stopping_point();
    } else if (checkpoint->is_due() || done == rows.rows()) {
      save(*this, *checkpoint, file, context.world);
    }
  }
}

}  // namespace eigenbayes::detail
