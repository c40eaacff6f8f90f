#include "io/draft.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "core/files.hpp"
#include "io/record.hpp"

namespace eigenbayes::detail {
namespace {

namespace fs = std::filesystem;
using List = Record::List;

/// A draft gets this name once it is complete.
fs::path ready_draft(const fs::path& folder) { return private_folder(folder) / "ready"; }
/// Lists the old files that no new one replaces. The next record waits in the private folder.
fs::path obsolete_list(const fs::path& draft) { return draft / ".obsolete"; }

Names results_in(const fs::path& draft) {
  Names names = names_in(draft);
  std::erase_if(names, [](const std::string& name) {
    return name == checkpoint_folder || name.starts_with('.');
  });
  return names;
}

Names contents_of(const fs::path& draft) {
  Names names = state_in(draft);
  std::ranges::copy(results_in(draft), std::back_inserter(names));
  return names;
}

void remove_obsolete(const fs::path& folder, const Record& old) {
  std::ifstream list(obsolete_list(ready_draft(folder)));
  for (std::string name; std::getline(list, name);) {
    if (!old.owns(name)) continue;
    fs::remove(folder / name);
    // This fails, as it should, on a folder that still holds files and on a link to one.
    if (fs::path(name).has_parent_path()) rmdir((folder / name).parent_path().c_str());
  }
  for (const std::string& name : names_in(folder / checkpoint_folder)) {
    if (is_unfinished(name)) fs::remove(folder / checkpoint_folder / name);
  }
}

// Every step may be repeated. The old summary goes first and the new one comes last, so a summary
// never stands beside another run's files.
void swap_in(const fs::path& folder, const Record& old) {
  const fs::path ready = ready_draft(folder);
  Names names = contents_of(ready);
  const bool has_summary = std::erase(names, summary_file) > 0;
  if (has_summary) {
    fs::remove(folder / summary_file);
    sync_folder(folder);
  }
  remove_obsolete(folder, old);
  for (const std::string& name : names) move_file(ready / name, folder / name);
  sync_folder(folder / checkpoint_folder);
  sync_folder(folder);
  if (has_summary) move_file(ready / summary_file, folder / summary_file);
  for (const std::string& list : names_in(private_folder(ready)))
    move_file(private_folder(ready) / list, private_folder(folder) / list);
  sync_folder(folder);
  for (const Draft::Kind kind : {Draft::Kind::continuation, Draft::Kind::replacement})
    Draft(folder, kind).discard();
  fs::remove_all(ready);
}

}  // namespace

Draft::Draft(fs::path folder, Kind kind)
    : folder_(std::move(folder)),
      path_(private_folder(folder_) / (kind == Kind::continuation ? "resume" : "overwrite")) {}

void Draft::discard() const {
  // Without its identity, whatever a kill leaves of it cannot be resumed.
  fs::remove(path_ / checkpoint_folder / identity_file);
  fs::remove_all(path_);
}

void Draft::discard_results() const {
  for (const std::string& name : names_in(path_)) {
    if (name != checkpoint_folder) fs::remove_all(path_ / name);
  }
}

void Draft::publish(const std::vector<fs::path>& inputs) const {
  const FileLock lock = lock_record(folder_);
  const Record old(folder_);
  const Names coming = contents_of(path_);
  for (const std::string& name : coming) old.require_replaceable(name, inputs);

  Record next = old;
  Names obsolete = state_in(path_).empty() ? Names() : state_in(folder_);
  for (const List list : {List::results, List::report}) {
    next.clear(list);
    for (const std::string& name : old.owned(list)) {
      is_among(folder_ / name, inputs) ? next.add(list, name, folder_ / name)
                                       : obsolete.push_back(name);
    }
  }
  std::erase_if(obsolete,
                [&](const std::string& name) { return std::ranges::count(coming, name) > 0; });
  for (const std::string& name : results_in(path_)) next.add(List::results, name, path_ / name);
  make_folder(private_folder(path_));
  for (const List list : {List::results, List::report}) next.save(list, private_folder(path_));
  write_file(obsolete_list(path_), fmt::format("{}", fmt::join(obsolete, "\n")));

  fs::rename(path_, ready_draft(folder_));
  sync_folder(private_folder(folder_));
  swap_in(folder_, old);
}

void finish_publishing(const fs::path& folder) {
  if (!is_present(ready_draft(folder))) return;
  const FileLock lock = lock_record(folder);
  if (!is_present(ready_draft(folder))) return;  // Its own run was still at work.
  const Record old(folder);
  for (const std::string& name : contents_of(ready_draft(folder)))
    old.require_replaceable(name, {});
  swap_in(folder, old);
}

}  // namespace eigenbayes::detail
