#include "io/record.hpp"

#include <zlib.h>

#include <algorithm>
#include <fstream>

#include "core/error.hpp"
#include "core/files.hpp"

namespace eigenbayes::detail {
namespace {

namespace fs = std::filesystem;
using List = Record::List;

fs::path file_of(List list, const fs::path& folder) {
  return folder / std::array{"results", "report", "observations"}[static_cast<int>(list)];
}

/// Empty for anything but a plain file: a link is the user's, wherever it leads.
std::string fingerprint_of(const fs::path& file) {
  if (!is_plain_file(file)) return {};
  constexpr std::streamsize block_bytes = 1 << 16;
  std::vector<char> block(block_bytes);
  std::ifstream in(file, std::ios::binary);
  uLong crc = 0;
  std::int64_t bytes = 0;
  while (const std::streamsize count = in.read(block.data(), block_bytes).gcount()) {
    crc = crc32(crc, reinterpret_cast<const Bytef*>(block.data()), static_cast<uInt>(count));
    bytes += count;
  }
  return fmt::format("{:08x} {}", crc, bytes);
}

/// A record may come with a colleague's folder, and must not reach beyond it.
bool stays_inside(const fs::path& name) {
  return name.is_relative() && std::find(name.begin(), name.end(), "..") == name.end();
}

}  // namespace

fs::path private_folder(const fs::path& folder) { return folder / ".eigenbayes"; }

FileLock lock_record(const fs::path& folder) {
  return {private_folder(folder) / "record.lock", FileLock::Wait::yes};
}

bool is_among(const fs::path& file, const std::vector<fs::path>& files) {
  return std::ranges::any_of(files, [&](const fs::path& other) {
    std::error_code missing;
    return equivalent(file, other, missing);
  });
}

Record::Record(fs::path folder) : folder_(std::move(folder)) {
  for (const List list : {List::results, List::report, List::observations}) {
    std::ifstream in(file_of(list, private_folder(folder_)));
    // A table of simulated readings looks like any other, so it is never recognised.
    if (!in && list != List::observations) {
      for (const std::string& name :
           list == List::results ? recognise_results(folder_) : recognise_report(folder_))
        entries(list).emplace(name, present_fingerprint(name));
    }
    for (std::string crc, bytes, name; std::getline(in >> crc >> bytes >> std::ws, name);) {
      if (stays_inside(name)) entries(list).emplace(name, fmt::format("{} {}", crc, bytes));
    }
  }
}

const std::string& Record::present_fingerprint(const std::string& name) const {
  const auto [entry, is_new] = present_.try_emplace(name);
  if (is_new) entry->second = fingerprint_of(folder_ / name);
  return entry->second;
}

bool Record::matches(const Entries& list, const std::string& name) const {
  const auto [first, last] = list.equal_range(name);
  return std::any_of(first, last,
                     [&](const auto& entry) { return entry.second == present_fingerprint(name); });
}

bool Record::owns(const std::string& name) const {
  return (fs::path(name).parent_path() == checkpoint_folder && is_saved_state(folder_ / name)) ||
         std::ranges::any_of(lists_, [&](const Entries& list) { return matches(list, name); });
}

Names Record::owned(List list) const {
  Names names;
  for (const auto& [name, fingerprint] : entries(list)) {
    if (fingerprint == present_fingerprint(name)) names.push_back(name);
  }
  return names;
}

void Record::require_replaceable(const std::string& name,
                                 const std::vector<fs::path>& inputs) const {
  const fs::path file = folder_ / name;
  if (!is_present(file)) return;
  if (is_among(file, inputs)) {
    refuse(
        "{} is an input of this case, and the results would replace it. Choose another folder "
        "with -o.",
        file.string());
  }
  if (owns(name)) return;
  const bool is_listed =
      std::ranges::any_of(lists_, [&](const Entries& list) { return list.contains(name); });
  refuse("{} {}, and the results would replace it. Move it away, or choose another folder with -o.",
         file.string(),
         is_listed ? "has changed since eigenbayes wrote it"
                   : "is not a file that eigenbayes knows as its own");
}

void Record::add(List list, const std::string& name, const fs::path& like) {
  entries(list).emplace(name, fingerprint_of(like));
}

void Record::save(List list, const fs::path& to) const {
  std::string text;
  for (const auto& [name, fingerprint] : entries(list))
    text += fmt::format("{} {}\n", fingerprint, name);
  write_file(file_of(list, to), text);
}

void Record::save_recognised() const {
  for (const List list : {List::results, List::report}) {
    if (!is_present(file_of(list, private_folder(folder_)))) save(list, private_folder(folder_));
  }
}

}  // namespace eigenbayes::detail
