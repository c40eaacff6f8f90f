#include "core/stop_signal.hpp"

#include <utility>

namespace eigenbayes::detail {
namespace {

constexpr std::array signals{SIGTERM, SIGINT, SIGUSR1};
volatile std::sig_atomic_t pending = 0;
int guards = 0;

void note_signal(int number) { pending = number; }

}  // namespace

StopSignal::StopSignal() {
  if (guards++ == 0) pending = 0;
  for (std::size_t k = 0; k < signals.size(); ++k) {
    struct sigaction action {};
    action.sa_handler = note_signal;
    action.sa_flags = static_cast<int>(SA_RESTART | (signals[k] == SIGINT ? SA_RESETHAND : 0));
    sigaction(signals[k], &action, &previous_[k]);
  }
}

StopSignal::~StopSignal() {
  pending = guards > 1 ? pending : 0;
  hand_back();
}

bool StopSignal::received() { return pending != 0; }

void StopSignal::hand_back() {
  if (!std::exchange(active_, false)) return;
  --guards;
  for (std::size_t k = 0; k < signals.size(); ++k) sigaction(signals[k], &previous_[k], nullptr);
  if (pending != 0) (void)std::raise(pending);
}

}  // namespace eigenbayes::detail
