#include "io/result_folder.hpp"

#include <random>
#include <thread>

#include "core/error.hpp"
#include "core/files.hpp"

namespace eigenbayes::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view log_file = "run.log";

}  // namespace

void require_folder(const fs::path& path) {
  std::error_code unreachable;
  if (is_present(path) && !is_directory(path, unreachable)) {
    refuse("{} is a file, not a folder. Move it away, or choose another folder with -o.",
           path.string());
  }
}

ResultFolder::ResultFolder(Options options, Comm world)
    : options_(std::move(options)), world_(std::move(world)) {
  inspect();
}

void ResultFolder::inspect() {
  world_.on_root([&] {
    require_folder(path());
    require_folder(path() / checkpoint_folder);
    finish_publishing(path());
    const Record record(path());
    for (const std::string& name : options_.planned)
      record.require_replaceable(name, options_.inputs);
    const Names state = state_in(path());
    for (const std::string& name : state) record.require_replaceable(name, options_.inputs);
    contents_ = {!record.owned(Record::List::results).empty(), !state.empty()};
    if (has_run() && existing() == Existing::refuse) {
      refuse(
          "{} already holds results. Choose another folder with -o, continue them with --resume, "
          "or replace them with --overwrite.",
          path().string());
    }
  });
  world_.broadcast(contents_);
}

void ResultFolder::lock(Log& log) {
  world_.on_root([&] {
    const auto take = [&](std::optional<FileLock>& lock, const fs::path& file) {
      if (lock.emplace(file, FileLock::Wait::no).state() != FileLock::State::taken_by_another)
        return;
      refuse("another run is using {}. Wait for it, or choose another folder with -o.",
             path().string());
    };
    take(lock_, private_folder(path()) / "run.lock");
    // A run of release 0.1.0 holds only this lock.
    if (is_run_log(path() / log_file)) take(log_lock_, path() / log_file);
    if (lock_->state() == FileLock::State::not_supported) {
      log.warn(fmt::format("The file system of {} has no locks. Start no second run in it.",
                           path().string()));
    }
  });
  require_shared();
  inspect();  // Another run may have finished here since the first look.
}

// The mark is new, so that no copy of the folder can have it. A network's file system may take a
// moment to show it.
void ResultFolder::require_shared() const {
  if (world_.size() == 1) return;
  constexpr double patience_seconds = 3;
  constexpr std::chrono::milliseconds pause(50);
  std::uint64_t number = std::random_device()();
  world_.broadcast(number);
  const fs::path mark = private_folder(path()) / fmt::format("shared-{:08x}", number);
  world_.on_root([&] { write_file(mark, ""); });
  for (const Stopwatch waited; !is_present(mark) && waited.seconds() < patience_seconds;) {
    std::this_thread::sleep_for(pause);
    std::error_code absent;
    const fs::directory_iterator refreshes_the_cache(mark.parent_path(), absent);
  }
  const bool sees_it = is_present(mark);
  const bool all_see_it = !world_.any(!sees_it);
  world_.on_root([&] { fs::remove(mark); });
  if (all_see_it) return;
  world_.together([&] {
    if (sees_it) return;
    std::array<char, MPI_MAX_PROCESSOR_NAME> host{};
    int length = 0;
    MPI_Get_processor_name(host.data(), &length);
    refuse(
        "the host {} does not see the folder {} that the first rank writes to. Choose one on a "
        "file system that all the hosts share, with -o.",
        host.data(), fs::absolute(path()).string());
  });
}

void ResultFolder::begin(Log& log) const {
  world_.on_root([&] {
    const FileLock lock = lock_record(path());
    Record(path()).save_recognised();
    const fs::path file = path() / log_file;
    if (!is_present(file) || is_run_log(file)) {
      log.copy_to(file);
    } else {
      log.say(fmt::format("{} is not this program's log, so none is kept.", file.string()));
    }
  });
}

void ResultFolder::publish(const Draft& draft,
                           const std::function<void(const fs::path&)>& write) const {
  world_.on_root([&] {
    draft.discard_results();
    make_folder(draft.path());
  });
  try {
    write(draft.path());
    world_.on_root([&] { draft.publish(options_.inputs); });
  } catch (const std::runtime_error&) {
    if (world_.is_root()) draft.discard_results();  // They may have filled the disk.
    throw;
  }
}

}  // namespace eigenbayes::detail
