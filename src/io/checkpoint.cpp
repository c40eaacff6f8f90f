#include "io/checkpoint.hpp"

#include <fmt/ranges.h>

#include <sstream>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace eigenbayes::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view identity_file = "identity.h5";
constexpr std::array own_prefixes{"chains.", "study-", "draws-",   "forward-",
                                  "basis-",  "mesh.",  "identity."};

/// Finished files, or with `leftovers` also those that a kill left half written.
std::vector<std::string> names_in(const fs::path& folder, std::string_view prefix,
                                  bool leftovers = false) {
  std::vector<std::string> names;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(prefix) &&
        (name.ends_with(".h5") || (leftovers && name.ends_with(".h5.unfinished")))) {
      names.push_back(name);
    }
  }
  std::sort(names.begin(), names.end());
  return names;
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

}  // namespace

Checkpoint::Checkpoint(ResultFolder& folder, Identity identity, double seconds_between_saves,
                       Comm world, Log& log, std::function<bool()> stop_requested,
                       const std::vector<std::string>& kept)
    : folder_(folder / "checkpoint"),
      identity_(std::move(identity)),
      period_(seconds_between_saves),
      world_(std::move(world)),
      log_(log),
      stop_requested_(std::move(stop_requested)) {
  folder.open(log);
  if (folder.existing() == Existing::resume) require_same_identity(folder);
  identity_saved_ = folder.existing() == Existing::resume && has(identity_file);
  for (const char* prefix : own_prefixes) {
    if (!identity_saved_ && std::find(kept.begin(), kept.end(), prefix) == kept.end())
      remove(prefix);
  }
}

Identity Checkpoint::saved_identity(const fs::path& result_folder, const Comm& world) {
  const fs::path file = result_folder / "checkpoint" / identity_file;
  std::string text;
  world.on_root([&] {
    if (exists(file)) text = Hdf5Reader(file).read<std::string>("settings");
  });
  world.broadcast(text);
  Identity identity;
  std::istringstream entries(text);
  for (std::string key; std::getline(entries, key, '\0');)
    std::getline(entries, identity[key], '\0');
  return identity;
}

void Checkpoint::require_same_identity(const ResultFolder& folder) const {
  Identity saved = saved_identity(folder.path(), world_);
  if (saved.empty()) {
    world_.on_root([&] {
      if (!exists(folder / "summary.json") && !exists(folder_ / "chains.h5")) return;
      refuse(
          "{} holds results but lacks {}, so they cannot be continued. Choose another folder with "
          "-o, or "
          "replace them with --overwrite.",
          folder.path().string(), (folder_ / identity_file).string());
    });
    return;
  }
  Identity now = identity_;
  for (const auto& [key, value] : identity_) saved.try_emplace(key);
  constexpr std::size_t most_changes_named = 6;
  std::vector<std::string> changes;
  for (const auto& [key, before] : saved) {
    if (before != now[key] && changes.size() < most_changes_named)
      changes.push_back(describe_change(key, before, now[key]));
  }
  if (changes.empty()) return;
  refuse(
      "cannot resume {}: {}. Undo the change, or run in another folder; --reuse there keeps what "
      "still applies.",
      folder.path().string(), fmt::join(changes, "; "));
}

bool Checkpoint::has(std::string_view name) const { return !list(name).empty(); }

std::vector<std::string> Checkpoint::list(std::string_view prefix) const {
  std::vector<std::string> names;
  world_.on_root([&] { names = names_in(folder_, prefix); });
  world_.broadcast(names);
  return names;
}

void Checkpoint::remove(std::string_view prefix) const {
  world_.on_root([&] {
    for (const std::string& name : names_in(folder_, prefix, true)) fs::remove(folder_ / name);
  });
}

void Checkpoint::adopt(const fs::path& result_folder, std::string_view prefix) const {
  world_.on_root([&] {
    const fs::path source = result_folder / "checkpoint";
    if (!names_in(folder_, prefix).empty()) return;
    for (const std::string& name : names_in(source, prefix)) {
      create_directories(folder_);
      std::error_code other_disk;
      create_hard_link(source / name, folder_ / name, other_disk);
      if (!other_disk) continue;
      copy_file(source / name, unfinished_name(folder_ / name),
                fs::copy_options::overwrite_existing);
      publish(folder_ / name);
    }
  });
}

bool Checkpoint::is_due() {
  std::array<double, 2> flags{stop_requested_() ? 1.0 : 0.0,
                              since_save_.seconds() >= period_ ? 1.0 : 0.0};
  world_.max_in_place(flags);
  stopping_ = flags[0] > 0;
  return stopping_ || flags[1] > 0;
}

void Checkpoint::save(const std::function<void()>& write) {
  const Log::Stage stage(log_, "checkpoint");
  world_.on_root([&] {
    if (identity_saved_) return;
    std::error_code reported_by_the_write;
    create_directories(folder_, reported_by_the_write);
    std::string text;
    for (const auto& [key, value] : identity_)
      text += fmt::format("{0}{2}{1}{2}", key, value, '\0');
    Hdf5Writer out(folder_ / identity_file, Comm(), Checksums::on);
    out.write("settings", text);
    out.commit();
  });
  identity_saved_ = true;
  if (prerequisite_) std::exchange(prerequisite_, {})();
  write();
}

void Checkpoint::mark_saved() {
  since_save_ = {};
  if (stopping_) stop();
}

void Checkpoint::stop() const {
  throw Interrupted(
      fmt::format("Stopped on request. Run the same command with --resume to continue in {}.",
                  folder_.parent_path().string()));
}

}  // namespace eigenbayes::detail
