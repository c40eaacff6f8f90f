#include "io/column_files.hpp"

#include <fmt/format.h>

namespace eigenbayes::detail {

std::filesystem::path ColumnFiles::file_of(int first) const {
  return checkpoint_ / fmt::format("{}{:06}.h5", prefix_, first);
}

ColumnFiles::ColumnFiles(Checkpoint& checkpoint, std::string prefix, const ColumnTerms& terms,
                         Comm world)
    : checkpoint_(checkpoint),
      prefix_(std::move(prefix)),
      key_(terms.key),
      world_(std::move(world)),
      error_(terms.error) {
  world_.on_root([&] {
    while (exists(file_of(stored_))) {
      const Hdf5Reader in(file_of(stored_));
      const double its_error = in.read("error").at(0);
      const auto its_key = static_cast<std::uint64_t>(in.read<Extents>("key").at(0));
      if ((its_key != key_ && its_key != terms.released_key) || its_error > terms.acceptable_error)
        break;
      segments_.push_back({stored_, static_cast<int>(in.read("labels").size())});
      stored_ += segments_.back().count;
      planned_ = static_cast<int>(in.read<Extents>("all_columns").at(0));
      error_ = std::max(error_, its_error);
    }
  });
  const auto share = [&](auto&... members) { (world_.broadcast(members), ...); };
  share(segments_, stored_, planned_, error_);
}

int ColumnFiles::load(TallMatrix& matrix, std::span<double> labels) {
  const Log::Stage stage(checkpoint_.log(), "checkpoint");
  for (const auto [first, count] : segments_) {
    const int wanted = std::min(count, matrix.cols() - first);
    if (wanted <= 0) break;
    const View part = matrix.local().view().col_range(first, wanted);
    Matrix wider(wanted < count ? part.rows : 0, count);
    Hdf5Reader::read_shared(file_of(first), "columns", {matrix.global_rows(), count},
                            matrix.first_global_row(), wanted < count ? wider.view() : part,
                            world_);
    if (wanted < count) copy(wider.view().col_range(0, wanted), part);
    Vector its_labels;
    world_.on_root([&, at = first] { its_labels = Hdf5Reader(file_of(at)).read("labels"); });
    world_.broadcast(its_labels);
    std::copy_n(its_labels.begin(), wanted, labels.begin() + first);
  }
  const int loaded = std::min(stored_, matrix.cols());
  if (loaded > 0) {
    checkpoint_.log().say(fmt::format("{}: {} of {} columns read from the checkpoint",
                                      prefix_.substr(0, prefix_.size() - 1), loaded,
                                      matrix.cols()));
  }
  return loaded;
}

void ColumnFiles::discard() {
  segments_.clear();
  stored_ = planned_ = 0;
}

void ColumnFiles::offer(const TallMatrix& matrix, std::span<const double> labels, int finished) {
  if (!checkpoint_.is_due()) return;
  save(matrix, labels, finished);
  checkpoint_.mark_saved();
}

void ColumnFiles::save(const TallMatrix& matrix, std::span<const double> labels, int finished) {
  const int count = finished - stored_;
  checkpoint_.save([&] {
    if (count <= 0) return;
    if (stored_ == 0) checkpoint_.remove(prefix_);
    Hdf5Writer out(file_of(stored_), world_, Checksums::on);
    out.write("key", Extents{static_cast<std::int64_t>(key_)});
    out.write("error", Vector{error_});
    out.write("all_columns", Extents{matrix.cols()});
    out.write("labels", labels.subspan(stored_, count));
    out.create("columns", ValueType::real, {matrix.global_rows(), count});
    out.fill("columns", {matrix.first_global_row(), 0},
             matrix.local().view().col_range(stored_, count));
    out.commit();
    segments_.push_back({stored_, count});
    stored_ = finished;
    planned_ = matrix.cols();
  });
}

}  // namespace eigenbayes::detail
