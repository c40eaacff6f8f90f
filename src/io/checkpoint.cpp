#include "io/checkpoint.hpp"

#include <sstream>

#include "core/error.hpp"
#include "core/files.hpp"
#include "io/own_files.hpp"

namespace eigenbayes::detail {
namespace {

namespace fs = std::filesystem;

Names beginning_with(std::string_view prefix, const fs::path& checkpoint) {
  Names names = state_files_in(checkpoint);
  std::erase_if(names, [&](const std::string& name) { return !name.starts_with(prefix); });
  return names;
}

}  // namespace

Checkpoint::Checkpoint(const Place& place, Identity identity, double seconds_between_saves,
                       Comm world, Log& log, std::function<bool()> stop_requested)
    : place_(place),
      folder_(place.folder / checkpoint_folder),
      identity_(std::move(identity)),
      period_(seconds_between_saves),
      world_(std::move(world)),
      log_(log),
      stop_requested_(std::move(stop_requested)),
      identity_saved_(has(identity_file)) {}

Identity Checkpoint::saved_identity(const fs::path& result_folder, const Comm& world) {
  const fs::path file = result_folder / checkpoint_folder / identity_file;
  std::string text;
  world.on_root([&] {
    if (is_present(file)) text = Hdf5Reader(file).read<std::string>("settings");
  });
  world.broadcast(text);
  Identity identity;
  std::istringstream entries(text);
  for (std::string key; std::getline(entries, key, '\0');)
    std::getline(entries, identity[key], '\0');
  return identity;
}

bool Checkpoint::has(std::string_view name) const { return !list(name).empty(); }

std::vector<std::string> Checkpoint::list(std::string_view prefix) const {
  Names names;
  world_.on_root([&] { names = beginning_with(prefix, folder_); });
  world_.broadcast(names);
  return names;
}

void Checkpoint::prepare_change() {
  if (place_.copy.empty()) return;
  const fs::path original =
      std::exchange(folder_, std::exchange(place_.copy, {}) / checkpoint_folder);
  world_.on_root([&] {
    for (const std::string& name : state_files_in(original)) {
      if (name != identity_file) share_file(original / name, folder_ / name);
    }
    // This comes last, since a copy counts once it has an identity.
    share_file(original / identity_file, folder_ / identity_file);
  });
}

void Checkpoint::remove(std::string_view prefix) {
  prepare_change();
  world_.on_root([&] {
    for (const std::string& name : beginning_with(prefix, folder_)) fs::remove(folder_ / name);
  });
}

void Checkpoint::adopt(const fs::path& result_folder, std::string_view prefix) {
  prepare_change();
  world_.on_root([&] {
    const fs::path source = result_folder / checkpoint_folder;
    for (const std::string& name : beginning_with(prefix, source))
      share_file(source / name, folder_ / name);
  });
}

bool Checkpoint::is_due() {
  std::array<double, 2> flags{stop_requested_() ? 1.0 : 0.0,
                              since_save_.seconds() >= period_ ? 1.0 : 0.0};
  world_.max_in_place(flags);
  stopping_ = flags[0] > 0;
  return stopping_ || flags[1] > 0;
}

void Checkpoint::save_identity() {
  if (std::exchange(identity_saved_, true)) return;
  world_.on_root([&] {
    make_folder(folder_);
    std::string text;
    for (const auto& [key, value] : identity_)
      text += fmt::format("{0}{2}{1}{2}", key, value, '\0');
    Hdf5Writer out(folder_ / identity_file, Comm(), Checksums::on);
    out.write("settings", text);
    out.commit();
  });
}

void Checkpoint::save(const std::function<void()>& write) {
  const Log::Stage stage(log_, "checkpoint");
  prepare_change();
  save_identity();
  if (prerequisite_) std::exchange(prerequisite_, {})();
  write();
}

void Checkpoint::mark_saved() {
  since_save_ = {};
  if (stopping_) stop();
}

void Checkpoint::stop() {
  if (place_.marks_a_stop) save_identity();
  throw Interrupted("Stopped on request. " + place_.how_to_continue);
}

}  // namespace eigenbayes::detail
