#include "io/store.hpp"

#include "core/error.hpp"

namespace eigenbayes::detail {
namespace {

/// The checkpoint's files that --reuse takes.
const std::vector<std::string> reusable{"mesh.", "basis-", "forward-"};

Identity with_prefix(const Identity& identity, std::string_view prefix) {
  Identity part;
  for (const auto& entry : identity) {
    if (entry.first.starts_with(prefix)) part.insert(entry);
  }
  return part;
}

void require_reusable(const std::filesystem::path& source, const Identity& identity,
                      const Comm& world) {
  const Identity saved = Checkpoint::saved_identity(source, world);
  if (saved.empty())
    refuse("--reuse {}: no run has stored anything there. Name a result folder.", source.string());
  if (with_prefix(saved, "mesh.") != with_prefix(identity, "mesh.")) {
    refuse("--reuse {}: that run had another [mesh], so nothing of it applies. Leave out --reuse.",
           source.string());
  }
}

}  // namespace

Store::Store(const Options& options, Comm world)
    : reuse_(options.reuse),
      world_(std::move(world)),
      folder_(options.folder, options.existing, options.inputs, world_) {}

Identity Store::resumed_identity() const {
  return folder_.existing() == Existing::resume ? Checkpoint::saved_identity(folder_.path(), world_)
                                                : Identity();
}

void Store::open(const Identity& identity, double seconds_between_saves, Log& log,
                 std::function<bool()> stop_requested) {
  if (reuse_) require_reusable(*reuse_, identity, world_);
  bool in_place = false;
  world_.on_root(
      [&] { in_place = reuse_ && exists(folder_.path()) && equivalent(*reuse_, folder_.path()); });
  world_.broadcast(in_place);
  Checkpoint& saved = checkpoint_.emplace(folder_, identity, seconds_between_saves, world_, log,
                                          std::move(stop_requested),
                                          in_place ? reusable : std::vector<std::string>());
  resumed_ = saved.has("identity.");
  for (const std::string& prefix : reusable) {
    if (reuse_ && !resumed_) saved.adopt(*reuse_, prefix);
  }
}

}  // namespace eigenbayes::detail
