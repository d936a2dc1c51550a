#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

namespace fftune::detail {

/// Slow host work that yields bytes, such as compiling a kernel. Work with one key is done once for all who
/// hold it. Dropping the last handle cancels the work. A thread that has started any waits, as it ends, until
/// cancelled work has stopped, unless it uses spare cores.
class BackgroundWork {
 public:
  /// May give up, by throwing, once the flag is set.
  using Function = std::function<std::string(const std::atomic<bool>& cancelled)>;

  /// While this lives, work that the thread starts goes ahead of all that has less. The usual is 0.
  class Urgency {
   public:
    explicit Urgency(double value) noexcept;
    ~Urgency();
    Urgency(const Urgency&) = delete;
    Urgency& operator=(const Urgency&) = delete;

   private:
    double previous_;
  };

  /// The work under this key, which does not start before it is asked to.
  static std::shared_ptr<BackgroundWork> named(const std::string& key, Function function);

  /// Work without a key or a result, which goes ahead of all other.
  static std::unique_ptr<BackgroundWork> started(std::function<void()> work);

  /// The most threads that do work at once.
  static int most_workers();
  /// From now on, workers that this thread starts have a low priority, and are few but for urgent work.
  /// Whoever calls this must see to wait_until_quiet() at exit.
  static void use_spare_cores() noexcept;
  /// Whether this thread has called that, or works for one that has.
  static bool uses_spare_cores() noexcept;
  /// Waits until no work is left, but at most for five seconds.
  static void wait_until_quiet() noexcept;

  BackgroundWork(const std::string& key, Function function);
  ~BackgroundWork();
  BackgroundWork(const BackgroundWork&) = delete;
  BackgroundWork& operator=(const BackgroundWork&) = delete;

  /// Queues it behind earlier work that is as urgent, for a pool of one thread a core.
  void start();
  /// Cheap: to follow the work, keep its handle and do not make its key again.
  bool is_done() const;
  const std::string& key() const noexcept { return key_; }
  /// Does the work here if no thread has begun it. Throws what the function threw.
  const std::string& result();

  struct State;

 private:
  std::string key_;
  std::shared_ptr<State> state_;
};

}  // namespace fftune::detail
