#include "io/observations_file.hpp"

#include "core/error.hpp"
#include "core/files.hpp"

namespace eigenbayes::detail {
namespace {

namespace fs = std::filesystem;

constexpr const char* name = "observations.csv";

}  // namespace

ObservationsFile::ObservationsFile(fs::path folder, Existing existing, std::vector<fs::path> inputs,
                                   Comm world)
    : folder_(std::move(folder)),
      existing_(existing),
      inputs_(std::move(inputs)),
      world_(std::move(world)) {
  world_.on_root([&] {
    finish_publishing(folder_);
    inspect();
  });
}

fs::path ObservationsFile::path() const { return folder_ / name; }

Record ObservationsFile::inspect() const {
  require_folder(folder_);
  Record record(folder_);
  record.require_replaceable(name, inputs_);
  if (is_present(path()) && existing_ != Existing::overwrite) {
    refuse("{} already exists. Choose another folder with -o, or replace it with --overwrite.",
           path().string());
  }
  return record;
}

void ObservationsFile::write(const Sheet& sheet) const {
  world_.on_root([&] {
    const FileLock lock = lock_record(folder_);
    Record record = inspect();
    const fs::path draft = private_folder(folder_) / name;
    write_table(draft, sheet);
    // Both tables are listed, so that a kill leaves neither unknown.
    constexpr Record::List list = Record::List::observations;
    record.clear(list);
    if (is_present(path())) record.add(list, name, path());
    record.add(list, name, draft);
    record.save(list, private_folder(folder_));
    move_file(draft, path());
  });
}

}  // namespace eigenbayes::detail
