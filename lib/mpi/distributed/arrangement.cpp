#include "mpi/distributed/arrangement.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "device/identity.hpp"
#include "device/memory_gate.hpp"
#include "mpi/exchange.hpp"
#include "verify/probe.hpp"

namespace fftune::mpi::detail {
namespace {

/// The words of each rank's message.
enum Fact : std::uint8_t { kMachine, kInstance, kModel, kCpus };

/// Ranks with equal words get equal numbers, counted in the order of their first appearance.
std::vector<std::size_t> numbered(const std::vector<Message>& ranks, Fact fact) {
  std::map<std::string, std::size_t> known;
  std::vector<std::size_t> numbers;
  numbers.reserve(ranks.size());
  for (const Message& rank : ranks)
    numbers.push_back(known.try_emplace(rank[fact], known.size()).first->second);
  return numbers;
}

std::size_t count_of(const std::vector<std::size_t>& numbers) { return std::ranges::max(numbers) + 1; }

bool is_in_equal_runs(const std::vector<std::size_t>& numbers) {
  const std::size_t run = numbers.size() / count_of(numbers);
  for (std::size_t rank = 0; rank < numbers.size(); ++rank) {
    if (numbers[rank] != rank / run) return false;
  }
  return true;
}

std::string arrangement_text(const std::vector<Message>& ranks) {
  const auto machines = numbered(ranks, kMachine);
  const auto devices = numbered(ranks, kInstance);
  const auto models = numbered(ranks, kModel);
  std::string text =
      fmt::format("ranks={} machines={} devices={}", ranks.size(), count_of(machines), count_of(devices));
  if (is_in_equal_runs(machines) && is_in_equal_runs(devices) && count_of(models) == 1) return text;
  // The counts do not tell any other placement from the usual one.
  std::uint64_t hash = 0;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    hash = core::probe::scramble(core::probe::scramble(hash + machines[rank]) + devices[rank]);
    for (const char letter : ranks[rank][kModel]) hash = core::probe::scramble(hash + letter);
  }
  return fmt::format("{} placement={:08x}", text, hash >> 32);
}

bool share_a_cpu(const Message& one, const Message& other) {
  auto common = value_in<cpu_set_t>(one[kCpus]);
  const auto others = value_in<cpu_set_t>(other[kCpus]);
  CPU_AND(&common, &common, &others);
  return one[kMachine] == other[kMachine] && CPU_COUNT(&common) > 0;
}

}  // namespace

Arrangement arrangement_of(MPI_Comm ranks, int device) {
  std::size_t free_bytes = 0;
  // All look at the free memory before any goes on to allocate.
  const std::vector<Message> all = exchange(ranks, [&] {
    free_bytes = core::free_memory(device).value_or(core::kAssumedFreeBytes);
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) std::memset(&cpus, 0xff, sizeof cpus);
    const core::DeviceIdentity& identity = core::identity_of(device);
    return Message{core::identity_of(kHostDevice).instance, identity.instance, identity.text(),
                   word_of(cpus)};
  });
  const Message& own = all[rank_in(ranks)];
  const auto sharers =
      std::ranges::count_if(all, [&](const Message& rank) { return rank[kInstance] == own[kInstance]; });
  const auto rivals = std::ranges::count_if(all, std::bind_front(share_a_cpu, own));
  return {arrangement_text(all), static_cast<int>(sharers),
          std::max(core::identity_of(kHostDevice).processors / static_cast<int>(rivals), 1),
          free_bytes / sharers};
}

}  // namespace fftune::mpi::detail
