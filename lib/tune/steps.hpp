#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

namespace fftune::detail {

/// The state of a Steps, whatever it gives.
struct StepsState {
  std::coroutine_handle<> handle;
  StepsState* inner = nullptr;  ///< that it is waiting for
  std::exception_ptr failure;

  bool advance() {
    do {
      if (inner != nullptr && !inner->advance()) return false;
      inner = nullptr;
      handle.resume();
    } while (inner != nullptr);
    return handle.done();
  }

  std::suspend_always initial_suspend() noexcept { return {}; }
  std::suspend_always final_suspend() noexcept { return {}; }
  void unhandled_exception() {
    failure = std::current_exception();
    if (!failure) throw;  // pthread_exit() unwinds like this, and must not be stopped
  }
};

template <class Value>
struct StepsValue : StepsState {
  std::optional<Value> value;

  void return_value(Value given) { value.emplace(std::move(given)); }
  Value take() { return *std::move(value); }
};

template <>
struct StepsValue<void> : StepsState {
  void return_void() {}
  void take() {}
};

/// A function that can stop at `co_await kPause` and go on later, on any thread. It starts at the first
/// advance(), or when another awaits it. What its parameters refer to must outlive it.
///
/// g++ 12 mishandles `co_await` inside a condition or beside a temporary aggregate, so give it a statement.
template <class Value = void>
class [[nodiscard]] Steps {
 public:
  struct promise_type : StepsValue<Value> {
    Steps get_return_object() {
      this->handle = std::coroutine_handle<promise_type>::from_promise(*this);
      return Steps(this);
    }
  };

  Steps(Steps&& other) noexcept : state_(std::exchange(other.state_, nullptr)) {}
  ~Steps() {
    if (state_ != nullptr) state_->handle.destroy();
  }

  /// Up to the next pause. True once it has ended.
  bool advance() { return state_->advance(); }
  /// Runs what is left without pausing. Gives the value, or throws what it threw.
  Value finish() {
    while (!state_->handle.done()) advance();
    if (state_->failure) std::rethrow_exception(state_->failure);
    return state_->take();
  }

  bool await_ready() const noexcept { return false; }
  template <class Outer>
  void await_suspend(std::coroutine_handle<Outer> outer) noexcept {
    outer.promise().inner = state_;
  }
  Value await_resume() { return finish(); }

 private:
  explicit Steps(promise_type* state) : state_(state) {}

  promise_type* state_;
};

inline constexpr std::suspend_always kPause;

}  // namespace fftune::detail
