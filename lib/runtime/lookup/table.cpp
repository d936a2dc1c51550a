#include "runtime/lookup/table.hpp"

#include <unistd.h>

#include <bit>
#include <map>
#include <string>
#include <tuple>

#include "device/fork_safe.hpp"

namespace fftune::detail {
namespace {

/// A program may meet a new problem in every call. One that is forgotten costs a lookup in the store.
constexpr std::size_t kMostIdleSlots = 512;

struct SlotTable {
  std::map<std::tuple<std::uintptr_t, cache::Key, std::string, std::string>, std::shared_ptr<Slot>> slots;
  std::size_t kept = 0;  ///< by the last purge
};

// Never destroyed: plans may be made from other static destructors.
SlotTable& the_table() {
  static auto& table = *new SlotTable;
  return table;
}

}  // namespace

std::atomic<std::uint32_t> table_generation{0};

bool Flight::try_lock() noexcept {
  const pid_t own = getpid();
  return holder_.exchange(own) != own;
}

std::shared_ptr<const Knowledge> Slot::knowledge() const {
  const std::scoped_lock lock(tables_mutex());
  return knowledge_;
}

void Slot::set_knowledge(Knowledge knowledge) {
  auto shared = std::make_shared<const Knowledge>(std::move(knowledge));
  const std::scoped_lock lock(tables_mutex());
  knowledge_ = std::move(shared);
}

namespace {

std::shared_ptr<Slot> slot_under(const cache::Key& key, const TuneRequest& request) {
  const auto store = reinterpret_cast<std::uintptr_t>(&request.store());
  SlotTable& table = the_table();
  const std::scoped_lock lock(tables_mutex());
  if (table.slots.size() >= table.kept + kMostIdleSlots) {
    std::erase_if(table.slots,
                  [](const auto& item) { return item.second.use_count() == 1 && !item.second->is_kept; });
    table.kept = table.slots.size();
  }
  std::shared_ptr<Slot>& slot = table.slots[{store, key, request.narrowing, request.versions}];
  if (!slot) slot = std::make_shared<Slot>();
  return slot;
}

}  // namespace

std::shared_ptr<Slot> slot_for(const TuneRequest& request) { return slot_under(request.stored_key, request); }

std::shared_ptr<Slot> slot_for_near_batches(const TuneRequest& request) {
  cache::Key key = request.stored_key;
  key.batch = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(key.batch)));
  key.problem = "about " + std::to_string(key.batch) + " of " + key.family;
  return slot_under(key, request);
}

void clear_table() {
  SlotTable& table = the_table();
  const std::scoped_lock lock(tables_mutex());
  table.slots.clear();
  ++table_generation;
}

}  // namespace fftune::detail
