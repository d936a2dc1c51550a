#include "runtime/journal.hpp"

#include <pthread.h>

#include <cstdlib>
#include <system_error>
#include <utility>

#include "device/signals.hpp"
#include "runtime/config/log.hpp"
#include "runtime/per_process.hpp"

namespace fftune::detail {

Journal::~Journal() {
  {
    const std::scoped_lock lock(mutex_);
    is_closed_ = true;
  }
  changed_.notify_one();
  if (writer_.joinable()) writer_.join();
}

void Journal::add(cache::Store& store, cache::Note note) {
  const std::scoped_lock lock(mutex_);
  // The writer needs waking only for the first note, and a wake-up costs as much as a lookup.
  if (waiting_.empty()) changed_.notify_one();
  waiting_[&store].push_back(std::move(note));
  try {
    if (!writer_.joinable()) writer_ = std::thread([this] { write_until_closed(); });
  } catch (const std::system_error&) {
    // At the limit of threads, the note waits for a flush.
  }
}

void Journal::flush() noexcept {
  const std::scoped_lock writing(writing_);
  std::unique_lock lock(mutex_);
  const auto due = std::exchange(waiting_, {});
  lock.unlock();
  try {
    for (const auto& [store, notes] : due) store->add_notes(notes);
  } catch (const std::exception& error) {
    log(LogLevel::warn, error.what());
  }
}

void Journal::write_until_closed() {
  block_signals();
  for (bool is_last = false; !is_last; flush()) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return is_closed_ || !waiting_.empty(); });
    is_last = changed_.wait_for(lock, delay_, [&] { return is_closed_; });
  }
}

Journal& process_journal() {
  [[maybe_unused]] static const int registered = std::atexit([] { process_journal().flush(); });
  return per_process<Journal>();
}

}  // namespace fftune::detail
