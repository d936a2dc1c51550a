#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "runtime/lookup/table.hpp"

namespace fftune::detail {

/// How fast all searches of a process together may spend what their paces allow. A pace bounds the sum, and
/// this bounds every short stretch of time, since next to nothing can be saved up. Times are in seconds.
///
/// It is locked for a turn, so that searches do not time each other. Only now() may be used without the lock.
class Account : public Flight {
 public:
  /// A search has its opening while the program has been calling its plan for less than this.
  static constexpr double kOpening = 3.5;
  /// Shares of the clock's time, in an opening and afterwards.
  static constexpr double kOpeningShare = 0.1;
  static constexpr double kLastingShare = 0.03;
  /// Afterwards a call adds this share of its time, times the share that its recipe saves.
  static constexpr double kShareOfGain = 0.07;

  /// The later ones go first.
  enum class Need : std::uint8_t { refining, first_gain, begun_candidate };

  explicit Account(std::function<double()> clock) : now(std::move(clock)) {}

  /// Books the time since any search last did. `gain` is for kShareOfGain.
  void earn(bool is_opening, double gain);
  /// Whether the search may have a turn now. If not, it may get the next. `search` only tells them apart.
  bool admits(const void* search, Need need);
  void spend(double seconds) { balance_ -= seconds; }

  /// A program's step may call several plans in a row, and is held up by one of their searches at most.
  bool follows_another(const void* search) const;
  void note_turn(const void* search);

  const std::function<double()> now;

 private:
  struct Mark {
    const void* search = nullptr;
    double at = 0;
  };

  double balance_ = 0;
  double earned_until_ = 0;
  Mark last_turn_;
  Mark next_turn_;
  Need next_need_ = Need::refining;
};

/// On the real clock.
Account& process_account();

}  // namespace fftune::detail
