#include "io/draw_files.hpp"

#include <fmt/format.h>

#include "io/own_files.hpp"

namespace eigenbayes::detail {
namespace {

std::string segment_file(int segment) { return fmt::format("draws-{:06}.h5", segment); }

}  // namespace

// Every rank of a group has the same chains, so the groups' roots write them.
void DrawFiles::write(std::string_view file, const std::function<void(Hdf5Writer&)>& fill) {
  checkpoint_.save([&] {
    grid_.space.on_root([&] {
      Hdf5Writer out(checkpoint_ / file, grid_.ensemble, Checksums::on);
      fill(out);
      out.commit();
    });
  });
}

void DrawFiles::append(const DrawSegment& mine, Range chains, int all_chains) {
  const std::int64_t length = std::ssize(mine.steps);
  write(segment_file(segments_++), [&](Hdf5Writer& out) {
    out.write("steps", mine.steps);
    out.create("values", ValueType::real, {mine.values.rows(), all_chains * length});
    out.fill("values", {0, chains.begin * length}, mine.values.view());
  });
}

DrawSegment DrawFiles::read(int segment, Range columns) const {
  const Hdf5Reader in(checkpoint_ / segment_file(segment));
  DrawSegment part{in.read<std::vector<std::int64_t>>("steps"),
                   Matrix(columns.size(), static_cast<int>(in.extents("values").back()))};
  in.read_rows("values", columns.begin, part.values);
  return part;
}

void DrawFiles::save(const ChainCheckpoint& state, Range chains, int all_chains) {
  write(chain_state_file, [&](Hdf5Writer& out) {
    out.write("segments", Extents{segments_});
    for (const auto& [name, matrix] : state.shared)
      out.write("shared/" + name, matrix.values(), {matrix.rows(), matrix.cols()});
    out.create("chains", ValueType::real, {all_chains, state.chains.cols()});
    out.fill("chains", {chains.begin, 0}, state.chains.view());
  });
  checkpoint_.mark_saved();
}

std::optional<ChainCheckpoint> DrawFiles::restore(Range chains) {
  if (!checkpoint_.has(chain_state_file)) return std::nullopt;
  ChainCheckpoint state;
  Extents extents;
  grid_.world.together([&] {
    const Hdf5Reader in(checkpoint_ / chain_state_file);
    for (const std::string& name : in.members("shared"))
      state.shared[name] = in.read_matrix("shared/" + name);
    segments_ = static_cast<int>(in.read<Extents>("segments").at(0));
    extents = in.extents("chains");
    // Reading a whole dataset checks it.
    for (int s = grid_.world.rank(); s < segments_; s += grid_.world.size())
      Hdf5Reader(checkpoint_ / segment_file(s)).read("values");
  });
  state.chains = Matrix(chains.size(), static_cast<int>(extents.back()));
  Hdf5Reader::read_shared(checkpoint_ / chain_state_file, "chains", extents, chains.begin,
                          state.chains, grid_.ensemble);
  return state;
}

}  // namespace eigenbayes::detail
