#include "core/stop_signal.hpp"

#include <utility>

namespace eigenbayes::detail {
namespace {

constexpr std::array signals{SIGTERM, SIGINT, SIGUSR1};
volatile std::sig_atomic_t pending = 0;  // a signal that has not been dealt with
volatile std::sig_atomic_t latest = 0;   // the same, but it outlasts the guards
int guards = 0;                          // how many catch signals now
struct sigaction former_interrupt;
std::function<bool()> also_asked;

void note_signal(int number) {
  pending = number;
  latest = number;
  if (number == SIGINT) sigaction(SIGINT, &former_interrupt, nullptr);
}

}  // namespace

StopSignal::StopSignal(bool catches, std::function<bool()> asked)
    : asked_before_(also_asked), active_(catches) {
  if (asked) also_asked = std::move(asked);
  if (guards == 0) latest = 0;
  if (!catches) return;
  if (guards++ == 0) {
    pending = 0;
    sigaction(SIGINT, nullptr, &former_interrupt);
  }
  for (std::size_t k = 0; k < signals.size(); ++k) {
    struct sigaction action {};
    action.sa_handler = note_signal;
    action.sa_flags = SA_RESTART;
    sigaction(signals[k], &action, &previous_[k]);
  }
}

StopSignal::~StopSignal() {
  also_asked = std::move(asked_before_);
  if (guards <= (active_ ? 1 : 0)) pending = 0;
  hand_back();
}

bool StopSignal::received() { return pending != 0 || (also_asked && also_asked()); }

int StopSignal::number() { return latest; }

void StopSignal::hand_back() {
  if (!std::exchange(active_, false)) return;
  --guards;
  for (std::size_t k = 0; k < signals.size(); ++k) sigaction(signals[k], &previous_[k], nullptr);
  if (pending != 0) (void)std::raise(pending);
}

}  // namespace eigenbayes::detail
