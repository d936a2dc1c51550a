#include "runtime/adaptive/account.hpp"

#include <algorithm>

#include "device/timer.hpp"

namespace fftune::detail {

void Account::earn(bool is_opening, double gain) {
  constexpr double kLongestSaving = 0.05;
  const double share = is_opening ? kOpeningShare : kLastingShare;
  const double until = now();
  balance_ += share * (until - std::exchange(earned_until_, until)) + (is_opening ? 0 : kShareOfGain * gain);
  balance_ = std::min(balance_, share * kLongestSaving);
}

bool Account::admits(const void* search, Need need) {
  // Its plan may never be called again.
  constexpr double kLongestClaim = 0.1;
  const bool is_claimed =
      next_turn_.search != nullptr && next_turn_.search != search && now() < next_turn_.at + kLongestClaim;
  if (is_claimed && need <= next_need_) return false;
  const bool is_admitted = balance_ > 0;
  next_turn_ = {is_admitted ? nullptr : search, now()};
  next_need_ = need;
  return is_admitted;
}

bool Account::follows_another(const void* search) const {
  constexpr double kBetweenSearches = 0.0005;
  return last_turn_.search != nullptr && last_turn_.search != search &&
         now() < last_turn_.at + kBetweenSearches;
}

void Account::note_turn(const void* search) { last_turn_ = {search, now()}; }

Account& process_account() {
  static auto& account = *new Account(steady_seconds);
  return account;
}

}  // namespace fftune::detail
