#pragma once

#include <coroutine>
#include <exception>
#include <utility>

namespace eigenbayes::detail {

/// A coroutine that starts at once, and runs until it awaits a model that takes batches. Chains are
/// written as tasks, so that each reads as if it ran alone and yet one call can serve them all.
/// With any other model a task has finished when it is returned.
template <class T>
class [[nodiscard]] Task {
 public:
  struct promise_type {
    /// Goes on with the task that awaits this one, if there is any.
    struct Ending : std::suspend_always {
      std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> own) noexcept {
        return own.promise().awaiting;
      }
    };

    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_never initial_suspend() noexcept { return {}; }
    Ending final_suspend() noexcept { return {}; }
    void return_value(T returned) { value = std::move(returned); }
    void unhandled_exception() { thrown = std::current_exception(); }

    std::coroutine_handle<> awaiting = std::noop_coroutine();
    T value{};
    std::exception_ptr thrown;
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (handle_) handle_.destroy();
  }

  bool is_done() const { return handle_.done(); }
  /// Of a task that is done. It throws what that threw.
  T result() {
    if (handle_.promise().thrown) std::rethrow_exception(handle_.promise().thrown);
    return std::move(handle_.promise().value);
  }

  bool await_ready() const { return is_done(); }
  void await_suspend(std::coroutine_handle<> caller) { handle_.promise().awaiting = caller; }
  T await_resume() { return result(); }

 private:
  using Handle = std::coroutine_handle<promise_type>;
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

}  // namespace eigenbayes::detail
