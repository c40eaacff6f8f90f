#pragma once

#include <array>
#include <map>

#include "io/file_lock.hpp"
#include "io/own_files.hpp"

namespace eigenbayes::detail {

/// Where a result folder keeps its record, its locks and its drafts.
std::filesystem::path private_folder(const std::filesystem::path& folder);

/// Is held while the recorded files of a folder change, which is never for long.
FileLock lock_record(const std::filesystem::path& folder);

/// What this program wrote in a result folder, which is all that it may replace or remove there.
/// Each list is a file with a line "CRC-32 SIZE NAME" for each entry, so a file that has been
/// edited or replaced since is the user's. The report's record.py keeps the report's list likewise.
class Record {
 public:
  /// The files of a list are replaced together.
  enum class List { results, report, observations };

  /// Where a list is missing, its files are recognised by their contents.
  explicit Record(std::filesystem::path folder);

  /// Saved state counts too, though it is not listed.
  bool owns(const std::string& name) const;
  Names owned(List list) const;
  /// Refuses unless there is no such file, or it is this program's and none of the `inputs`.
  void require_replaceable(const std::string& name,
                           const std::vector<std::filesystem::path>& inputs) const;

  /// Says that `name` is this program's whenever it has the contents of the file `like`.
  void add(List list, const std::string& name, const std::filesystem::path& like);
  void clear(List list) { entries(list).clear(); }
  /// Writes a list to the private folder, or to a folder whose files will be moved there.
  void save(List list, const std::filesystem::path& to) const;
  /// Writes the lists that were missing, so that no file that comes later is taken for an old one.
  void save_recognised() const;

 private:
  using Entries = std::multimap<std::string, std::string>;  ///< fingerprints by name
  Entries& entries(List list) { return lists_[static_cast<int>(list)]; }
  const Entries& entries(List list) const { return lists_[static_cast<int>(list)]; }
  bool matches(const Entries& list, const std::string& name) const;
  const std::string& present_fingerprint(const std::string& name) const;

  std::filesystem::path folder_;
  std::array<Entries, 3> lists_;
  mutable std::map<std::string, std::string> present_;  ///< so that a large file is read once
};

bool is_among(const std::filesystem::path& file, const std::vector<std::filesystem::path>& files);

}  // namespace eigenbayes::detail
