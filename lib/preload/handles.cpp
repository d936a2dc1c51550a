#include "preload/handles.hpp"

namespace fftune::detail::preload {

void Handles::create(cufftHandle id) {
  destroy(id);  // in case we did not see the end of an earlier plan
  const std::scoped_lock lock(mutex_);
  if (spare_.empty()) spare_.push_back(&all_.emplace_back(backend_, Handle::kNoPlan));
  by_id_[id] = spare_.back();
  spare_.back()->reset(id);
  spare_.pop_back();
}

void Handles::destroy(cufftHandle id) {
  std::unique_lock lock(mutex_);
  const auto node = by_id_.extract(id);
  if (!node) return;
  lock.unlock();  // a plan of ours waits for its executions
  node.mapped()->reset(Handle::kNoPlan);
  lock.lock();
  spare_.push_back(node.mapped());
}

Handle* Handles::find(cufftHandle id) {
  std::atomic<Handle*>& recent = recent_[static_cast<std::size_t>(id) % kRecent];
  if (Handle* handle = recent; handle != nullptr && handle->id() == id) return handle;
  const std::scoped_lock lock(mutex_);
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : (recent = found->second);
}

}  // namespace fftune::detail::preload
