#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runtime/lookup/table.hpp"

/// Which stored recipe answers a request, and whether a sweep could do better.
namespace fftune::detail {

/// Starts the family of a user's kernel or reduction, whose "batch" is its number of items.
inline constexpr std::string_view kFamilyOfSizes = "sizes of ";

struct Verdict {
  /// Valid today and within the budget; the fields that name the problem are not filled in.
  std::optional<TuneResult> choice;
  /// Why a sweep is called for; empty if none is.
  std::string shortfall;
  /// False when the choice is current and only more effort is missing.
  bool is_miss = true;
  bool is_borrowed = false;  ///< from another batch
};

Knowledge read_knowledge(const TuneRequest& request);
/// The same, which plans that are made from now on see too.
Knowledge fresh_knowledge(const TuneRequest& request);

/// Throws InputError or OutOfMemory for a pinned recipe that cannot run.
Verdict judge(const TuneRequest& request, const Knowledge& knowledge);

/// Whether a plan may start without the verdict's choice, because a search would bring that into force.
bool may_put_off(const TuneRequest& request, const Verdict& verdict);

/// The one winner that the library ships for this kind of device and would run here, under the request's key.
/// It has not been verified. Nothing if that is the baseline.
std::optional<cache::Record> shipped_record(const TuneRequest& request);

/// For a search that met a busy device or a broken compiler, as the next would too. It is made again later.
void postpone_search(const TuneRequest& request);

/// Whether the record is for the request's narrowing and was measured under its versions.
bool is_current(const TuneRequest& request, const cache::Record& record);
/// Whether the request allows more time than the record's unfinished search had.
bool allows_longer_search(const TuneRequest& request, const cache::Record& record);
/// Whether the request has room for a trial that the record skipped for memory.
bool now_has_room(const TuneRequest& request, const cache::Record& record, const cache::Trial& trial);
/// Whether a record from a busy device is old enough to be worth another sweep.
bool is_overdue(const cache::Record& record);

}  // namespace fftune::detail
