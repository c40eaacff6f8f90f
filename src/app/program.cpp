#include "app/program.hpp"

#include "app/command_line.hpp"
#include "app/commands.hpp"
#include "app/process.hpp"
#include "app/report.hpp"
#include "app/starter_cases.hpp"
#include "app/tuning.hpp"
#include "core/stop_signal.hpp"
#include "linalg/petsc_session.hpp"

namespace eigenbayes::detail {
namespace {

int dispatch(const std::vector<std::string>& arguments, const Comm& world, StopSignal& signal) {
  const std::optional<Request> request = parse_command_line(arguments, world.is_root());
  if (!request) return 0;
  if (!request->can_stop()) signal.hand_back();
  Log log(world.is_root() && !request->quiet);
  if (request->verb == Verb::init) {
    world.on_root(
        [&] { write_starter_case(request->model, request->folder, request->existing, log); });
    return 0;
  }

  if (request->verb == Verb::report) {
    world.on_root([&] { write_report(request->folder, log); });
    return 0;
  }

  const PetscSession petsc(request->petsc_options);
  log.set_stage_listener(enter_petsc_stage);
  return run_case_command(*request, world, log);
}

}  // namespace

int run_command_line(const std::vector<std::string>& arguments) {
  tune_allocator();
  StopSignal signal;  // From the first moment, or an early SIGUSR1 would kill the process.
  Process session;
  session.remove_session_folder();
  return session.exit_status_of([&] { return dispatch(arguments, Process::world(), signal); });
}

}  // namespace eigenbayes::detail
