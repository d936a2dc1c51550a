#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// What the cache holds, as plain values. Problems, recipes and versions are opaque text here.
namespace fftune::detail::cache {

/// A kind of device. Equal nodes give equal values, so they share winners.
struct Device {
  std::string model;            ///< "NVIDIA H100 80GB HBM3", or the CPU's name
  std::string arch;             ///< "sm_90" or "host"
  std::int64_t units = 0;       ///< visible SMs, or threads
  std::int64_t memory_mib = 0;  ///< 0 for the host
  std::string link;             ///< the link to host memory; empty unless the problem's data lives there

  auto operator<=>(const Device&) const = default;
};

inline constexpr const char* kFftKind = "fft";

/// `device` and `problem` identify a key; the other fields follow from `problem`.
struct Key {
  Device device;
  /// Canonical text with the exact batch; or a kernel's name, size, tag and space.
  std::string problem;
  std::string kind;    ///< "fft" where `problem` is what `fftune tune` takes, else "kernel"
  std::string family;  ///< `problem` without its batch; keys may borrow within a family
  std::int64_t batch = 1;

  auto operator<=>(const Key&) const = default;
};

/// In a list of problems, what comes between a problem and its narrowing.
inline constexpr std::string_view kOnly = " only ";

/// Where a run records its miss. Under a narrowing, that is a key of its own, named as in a list.
inline Key miss_key(Key key, const std::string& narrowing) {
  if (!narrowing.empty()) key.problem.append(kOnly).append(narrowing);
  return key;
}

enum class Status {
  finalist,  ///< timed against the other finalists
  screened,  ///< timed briefly, and dropped
  memory,    ///< skipped: over the budget
  failed,    ///< skipped: could not be built or launched
  wrong,     ///< failed verification
  faulted,   ///< skipped: crashed the device
};

struct Trial {
  std::string recipe;
  Status status = Status::screened;
  std::string reason;  ///< why it was skipped or rejected
  double time_ms = 0;  ///< median; 0 if never timed
  double spread = 0;   ///< of the samples, as a fraction of time_ms
  std::int64_t samples = 0;
  std::int64_t workspace_bytes = 0;

  bool operator==(const Trial&) const = default;
};

/// A measured and verified recipe.
struct Winner {
  std::string recipe;
  double time_ms = 0;
  double spread = 0;
  std::int64_t workspace_bytes = 0;

  bool operator==(const Winner&) const = default;
};

/// The outcome of tuning one key. A file holds one per key, narrowing and versions.
struct Record {
  Key key;
  std::string narrowing;  ///< "tile=4,8 streams=2"; empty for an unrestricted sweep
  std::string versions;   ///< "driver=12080 cufft=11303 nvrtc=12080 strategies=1"; any change makes it stale
  /// Never empty. The choice first, then slower recipes that need less memory.
  std::vector<Winner> winners;
  double baseline_ms = 0;   ///< the default recipe's time; 0 if not measured
  double time_limit_s = 0;  ///< the effort asked for
  double tune_seconds = 0;  ///< the effort spent
  bool complete = false;    ///< the search ended by itself, so more time would find nothing
  std::int64_t budget_bytes = 0;
  bool provisional = false;      ///< measured while someone else used the device
  std::string origin;            ///< the host that measured it, or "shipped"; Store::save fills it in
  std::int64_t tuned_at = 0;     ///< Unix seconds; Store::save fills it in
  std::int64_t trial_count = 0;  ///< set by the store, whether or not `trials` is loaded
  std::vector<Trial> trials;

  bool operator==(const Record&) const = default;
};

struct Pin {
  std::string recipe;
  std::int64_t pinned_at = 0;

  bool operator==(const Pin&) const = default;
};

struct Fault {
  std::string recipe;
  std::string versions;
  std::int64_t count = 0;

  bool operator==(const Fault&) const = default;
};

/// A key that a run wanted and did not tune.
struct Miss {
  std::string reason;
  std::int64_t count = 0;
  std::int64_t last_at = 0;

  bool operator==(const Miss&) const = default;
};

/// Device time that a key has used while untuned.
struct Usage {
  double device_ms = 0;
  std::int64_t last_at = 0;

  bool operator==(const Usage&) const = default;
};

/// The size advisor's timing of one key on one engine.
struct AdvisorTiming {
  std::string engine;
  std::string versions;
  double time_ms = 0;
  double spread = 0;
  double plan_ms = 0;
  std::int64_t workspace_bytes = 0;
  std::string failure;  ///< empty if it ran
  std::int64_t measured_at = 0;

  bool operator==(const AdvisorTiming&) const = default;
};

/// All that one file knows about one key: a line of an export.
struct Entry {
  Key key;
  std::vector<Record> records;  ///< by narrowing and versions
  std::optional<Pin> pin;
  std::vector<Fault> faults;  ///< by recipe and versions
  std::optional<Miss> miss;
  std::optional<Usage> usage;
  std::vector<AdvisorTiming> measurements;  ///< by engine and versions

  bool operator==(const Entry&) const = default;
};

inline bool is_empty(const Entry& entry) {
  return entry.records.empty() && !entry.pin && entry.faults.empty() && !entry.miss && !entry.usage &&
         entry.measurements.empty();
}

enum class Trials { omit, load };

}  // namespace fftune::detail::cache
