#include "api/guest.hpp"

#include "app/process.hpp"
#include "app/tuning.hpp"
#include "core/voice.hpp"
#include "linalg/petsc_session.hpp"

namespace eigenbayes::detail {
namespace {

// They are never destroyed, since a static result may be released after them.
std::recursive_mutex& turns = *new std::recursive_mutex;
std::mutex& guard_of_released = *new std::mutex;
std::vector<std::shared_ptr<const void>>& released = *new std::vector<std::shared_ptr<const void>>;

void free_released() {
  if (Process::has_ended()) return;
  std::vector<std::shared_ptr<const void>> mine;  // outlives the lock, so it is freed without it
  const std::scoped_lock lock(guard_of_released);
  mine.swap(released);
}

}  // namespace

Guest::Guest() : turn_(turns), blas_threads_(limit_blas_threads()) {
  static std::once_flag once;
  std::call_once(once, tune_allocator);
  Process::ensure_running();
}

Guest::~Guest() {
  free_released();
  set_blas_threads(blas_threads_);
}

void Guest::listening(const Hooks& hooks, bool has_folder, const Comm& world, Log& log,
                      const std::function<void()>& work) {
  std::shared_ptr<Voice> voice;
  if (world.is_root() && hooks.progress) {
    voice = std::make_shared<Voice>(hooks.progress);
    log.set_progress_listener([weak = std::weak_ptr(voice)](std::string_view line) {
      if (const std::shared_ptr<Voice> alive = weak.lock()) alive->say(line);
    });
  }
  const std::size_t known = log.warnings().size();
  StopSignal signal(has_folder, hooks.stop_requested);
  try {
    work();
  } catch (Interrupted& stop) {
    stop.signal = StopSignal::number();
    throw;
  }
  if (voice) {
    for (const std::string& warning : std::span(log.warnings()).subspan(known))
      voice->say("warning: " + warning);
  }
  // One that came too late for this call must still stop the program.
  if (StopSignal::number() == SIGINT) signal.hand_back();
}

void Guest::with_petsc(const std::vector<std::string>& options, const Comm& world,
                       const std::function<void()>& work) {
  const PetscVisit petsc(options, world);
  const Comm farewell = world.size() > 1 ? world.split(0) : world;
  try {
    work();
  } catch (const std::exception& error) {
    abort_unless_all_arrive(farewell, error.what());
    destroy_abandoned();
    throw;
  }
}

void Guest::release(std::shared_ptr<const void> held) {
  {
    const std::scoped_lock lock(guard_of_released);
    released.push_back(std::move(held));
  }
  if (const std::unique_lock turn(turns, std::try_to_lock); turn) free_released();
}

}  // namespace eigenbayes::detail
