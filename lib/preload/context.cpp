#include "preload/context.hpp"

#include <algorithm>
#include <utility>

namespace fftune::detail::preload {

std::shared_ptr<Workload> Context::workload(const Problem& problem) {
  const std::string text = problem.text();
  std::vector<std::shared_ptr<Workload>> doomed;
  std::unique_lock lock(mutex_);
  const auto [entry, is_new] = workloads_.try_emplace(text);
  entry->second.used_at = ++lookups_;
  if (entry->second.workload) return entry->second.workload;
  if (workloads_.size() > kMostWorkloads) doomed = forget_unused();
  const bool may_wait = is_new && misses_in_a_row_ >= kMissesToWait;
  lock.unlock();  // the lookup reads the disk
  doomed.clear();
  if (may_wait && !backend_.may_be_cached(problem, text)) return nullptr;
  const auto made = std::make_shared<Workload>(backend_, problem, held_bytes_);
  lock.lock();
  misses_in_a_row_ = made->is_adaptive_miss() ? misses_in_a_row_ + 1 : 0;
  std::shared_ptr<Workload>& kept = workloads_[text].workload;
  return kept ? kept : kept = made;
}

std::vector<std::shared_ptr<Workload>> Context::forget_unused() {
  std::vector<std::shared_ptr<Workload>> doomed;
  std::erase_if(workloads_, [&](const auto& named) {
    const auto& [workload, used_at] = named.second;
    if (workload.use_count() > 1 || used_at + kMostWorkloads / 2 > lookups_) return false;
    if (workload) doomed.push_back(workload);
    return true;
  });
  for (const auto& workload : doomed) {
    workload->save_usage();
    const Tally own = workload->tally();
    const Tally sum = forgotten_.value_or(Tally{});
    forgotten_ = {sum.served_calls + own.served_calls, sum.saved_ms + own.saved_ms,
                  sum.tuning_ms + own.tuning_ms};
  }
  return doomed;
}

Lease Context::take(Workload& workload) {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find_if(idle_, [&](const Lease& lease) {
    return lease.workload.get() == &workload && lease.edition == workload.edition();
  });
  if (found == idle_.end()) return {};
  Lease lease = std::move(*found);
  idle_.erase(found);
  return lease;
}

void Context::give_back(Lease lease) {
  if (!lease.plan) return;
  std::list<Lease> doomed;  // destroyed outside the lock: a plan waits for its executions
  const std::scoped_lock lock(mutex_);
  idle_.push_front(std::move(lease));
  // After cudaDeviceReset our pointers may be the program's, and must not be freed.
  if (is_current()) doomed = surplus(kMostIdleBytes);
}

bool Context::charge(Lease& lease, std::size_t bytes) {
  if (bytes == lease.bytes()) return true;
  std::unique_lock lock(mutex_);
  const auto fits = [&] { return held_bytes_ - lease.bytes() + bytes <= allowance(); };
  if (!fits()) {
    std::list<Lease> doomed = surplus(0);
    lock.unlock();
    doomed.clear();
    lock.lock();
  }
  if (!fits()) return false;
  held_bytes_ += bytes;
  lease.charge = {&held_bytes_, Refund{bytes}};
  return true;
}

bool Context::has_room_instead(const Lease& lease, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  return held_bytes_ - (lease.is_in_a_graph() ? 0 : lease.bytes()) + bytes <= allowance();
}

std::size_t Context::allowance() {
  if (!allowance_) allowance_ = backend_.allowance();
  return *allowance_;
}

std::list<Lease> Context::surplus(std::size_t most_bytes) {
  std::list<Lease> doomed;
  std::size_t plans = 0;
  std::size_t bytes = 0;
  for (auto next = idle_.begin(); next != idle_.end();) {
    const auto lease = next++;
    if (lease->is_in_a_graph()) continue;
    const bool has_room = plans < kMostIdlePlans && bytes + lease->bytes() <= most_bytes;
    if (has_room && lease->edition == lease->workload->edition()) {
      ++plans;
      bytes += lease->bytes();
    } else {
      if (!has_room) lease->workload->note_eviction();
      doomed.splice(doomed.end(), idle_, lease);
    }
  }
  return doomed;
}

void Context::save_usage() noexcept {
  const std::scoped_lock lock(mutex_);
  for (const auto& [text, entry] : workloads_) {
    if (entry.workload) entry.workload->save_usage();
  }
}

std::map<std::string, Tally> Context::tallies() {
  const std::scoped_lock lock(mutex_);
  std::map<std::string, Tally> all;
  for (const auto& [text, entry] : workloads_) all[text] = entry.workload ? entry.workload->tally() : Tally{};
  if (forgotten_) all["earlier problems"] = *forgotten_;
  return all;
}

}  // namespace fftune::detail::preload
