#include "io/observations_file.hpp"

#include "core/error.hpp"
#include "core/files.hpp"

namespace eigenbayes::detail {
namespace {

namespace fs = std::filesystem;

}  // namespace

ObservationsFile::ObservationsFile(fs::path folder, Names names, Existing existing,
                                   std::vector<fs::path> inputs, Comm world)
    : folder_(std::move(folder)),
      names_(std::move(names)),
      existing_(existing),
      inputs_(std::move(inputs)),
      world_(std::move(world)) {
  world_.on_root([&] {
    finish_publishing(folder_);
    inspect();
  });
}

Record ObservationsFile::inspect() const {
  require_folder(folder_);
  Record record(folder_);
  for (const std::string& name : names_) {
    record.require_replaceable(name, inputs_);
    if (is_present(folder_ / name) && existing_ != Existing::overwrite) {
      refuse("{} already exists. Choose another folder with -o, or replace it with --overwrite.",
             (folder_ / name).string());
    }
  }
  return record;
}

void ObservationsFile::write(std::span<const Sheet> sheets) const {
  world_.on_root([&] {
    const FileLock lock = lock_record(folder_);
    Record record = inspect();
    const fs::path drafts = private_folder(folder_);
    // The old tables and the new ones are listed, so that a kill leaves none unknown.
    constexpr Record::List list = Record::List::observations;
    const Names earlier = record.owned(list);
    record.clear(list);
    for (const std::string& name : earlier) record.add(list, name, folder_ / name);
    for (std::size_t k = 0; k < names_.size(); ++k) {
      write_table(drafts / names_[k], sheets[k]);
      record.add(list, names_[k], drafts / names_[k]);
    }
    record.save(list, drafts);
    for (const std::string& name : names_) move_file(drafts / name, folder_ / name);
  });
}

}  // namespace eigenbayes::detail
