#include "io/store.hpp"

#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/text.hpp"

namespace eigenbayes::detail {
namespace {

namespace fs = std::filesystem;

/// The checkpoint's files that --reuse takes.
constexpr std::array reusable{"mesh.", "basis-", "forward-"};
constexpr std::size_t most_changes_named = 6;

Identity with_prefix(const Identity& identity, std::string_view prefix) {
  Identity part;
  for (const auto& entry : identity) {
    if (entry.first.starts_with(prefix)) part.insert(entry);
  }
  return part;
}

void require_reusable(const fs::path& source, const Identity& identity, const Comm& world) {
  world.on_root([&] { finish_publishing(source); });
  const Identity saved = Checkpoint::saved_identity(source, world);
  if (saved.empty())
    refuse("--reuse {}: no run has stored anything there. Name a result folder.", source.string());
  if (with_prefix(saved, "mesh.") != with_prefix(identity, "mesh.")) {
    refuse("--reuse {}: that run had another [mesh], so nothing of it applies. Leave out --reuse.",
           source.string());
  }
}

std::string describe_change(const std::string& key, const std::string& before,
                            const std::string& now) {
  if (before.starts_with('#') && now.starts_with('#'))
    return fmt::format("the contents of {} changed", key);
  const auto shown = [](const std::string& value) {
    return value.empty() ? "absent" : value[0] == '#' ? "given" : excerpt(value);
  };
  return fmt::format("{} was {} and is now {}", key, shown(before), shown(now));
}

std::vector<std::string> describe_changes(Identity saved, Identity now) {
  for (const auto& [key, value] : now) saved.try_emplace(key);
  std::vector<std::string> changes;
  for (const auto& [key, before] : saved) {
    if (before != now[key]) changes.push_back(describe_change(key, before, now[key]));
  }
  return changes;
}

}  // namespace

Store::Store(const Options& options, Comm world)
    : reuse_(options.reuse),
      offers_reuse_(options.offers_reuse),
      world_(std::move(world)),
      folder_(options.results, world_),
      continuation_(folder_.path(), Draft::Kind::continuation),
      replacement_(folder_.path(), Draft::Kind::replacement) {}

// The latest first. Whoever empties a folder by hand wants a fresh start, and does not see its
// drafts.
std::vector<fs::path> Store::resumable() const {
  if (folder_.existing() != Existing::resume || !folder_.has_run()) return {};
  return {replacement_.path(), continuation_.path(), folder_.path()};
}

Identity Store::resumed_identity() const {
  for (const fs::path& place : resumable()) {
    if (Identity saved = Checkpoint::saved_identity(place, world_); !saved.empty()) return saved;
  }
  return {};
}

std::optional<fs::path> Store::find_resumed(const Identity& identity) const {
  std::vector<std::string> fewest;
  for (const fs::path& place : resumable()) {
    const Identity saved = Checkpoint::saved_identity(place, world_);
    if (saved.empty()) continue;
    const std::vector<std::string> changes = describe_changes(saved, identity);
    if (changes.empty()) return place;
    if (fewest.empty() || changes.size() < fewest.size()) fewest = changes;
  }
  if (!fewest.empty()) {
    fewest.resize(std::min(fewest.size(), most_changes_named));
    refuse(
        "cannot resume {}: {}. Undo the change, start again with --overwrite, or run in another "
        "folder{}.",
        folder_.path().string(), fmt::join(fewest, "; "),
        offers_reuse_ ? "; --reuse keeps what still applies" : "");
  }
  world_.on_root([&] {
    const fs::path state = folder_.path() / checkpoint_folder;
    if (resumable().empty() || (!folder_.has_results() && !is_present(state / chain_state_file)))
      return;
    refuse(
        "{} holds results but lacks {}, so they cannot be continued. Choose another folder with "
        "-o, or replace them with --overwrite.",
        folder_.path().string(), (state / identity_file).string());
  });
  return std::nullopt;
}

Checkpoint::Place Store::choose_place(const std::optional<fs::path>& resumed) {
  const bool overwrites = folder_.existing() == Existing::overwrite;
  replaces_ = resumed ? resumed == replacement_.path() : overwrites && folder_.has_run();
  world_.on_root([&] {
    if (!resumed) replacement_.discard();
    if (!replaces_ && resumed != continuation_.path()) continuation_.discard();
  });
  return {.folder = resumed.value_or(replaces_ ? replacement_.path() : folder_.path()),
          .copy = resumed == folder_.path() && folder_.has_results() ? continuation_.path() : "",
          .marks_a_stop = replaces_,
          .how_to_continue =
              fmt::format("Run the same command with --resume{} to continue in {}.",
                          overwrites ? " in place of --overwrite" : "", folder_.path().string())};
}

void Store::open(const Identity& identity, double seconds_between_saves, Log& log,
                 std::function<bool()> stop_requested) {
  if (reuse_) require_reusable(*reuse_, identity, world_);
  folder_.lock(log);
  const std::optional<fs::path> resumed = find_resumed(identity);
  resumed_ = resumed.has_value();
  folder_.begin(log);
  Checkpoint& saved = checkpoint_.emplace(choose_place(resumed), identity, seconds_between_saves,
                                          world_, log, std::move(stop_requested));
  if (resumed_) return;
  saved.remove("");  // State without an identity is nobody's.
  for (const char* prefix : reusable) {
    if (reuse_) saved.adopt(*reuse_, prefix);
  }
}

void Store::publish(const std::function<void(const fs::path&)>& write) {
  // Even a run that stored nothing leaves its identity, so that --resume can recognise it.
  checkpoint().save([] {});
  folder_.publish(replaces_ ? replacement_ : continuation_, write);
}

}  // namespace eigenbayes::detail
