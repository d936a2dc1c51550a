#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cache/store.hpp"
#include "fftune/tunable.hpp"
#include "runtime/config/settings.hpp"

namespace fftune::detail {

/// One call of tune() or look_up(), with everything worked out that does not depend on the cache's content.
struct TuneRequest {
  /// The device must be current. Tells the tunable its conditions.
  TuneRequest(Tunable& its_tunable, const Options& its_options, int device, cudaStream_t stream);

  cache::Store& store() const;
  cache::Key miss_key() const { return cache::miss_key(stored_key, narrowing); }
  /// Whether a recipe from the cache may run: it is valid today, admitted, and has not failed in this call.
  bool accepts(const Recipe& recipe) const;
  /// The text as a recipe that accepts() passes.
  std::optional<Recipe> accepted(const std::string& text) const;
  /// The tunable's default, or under a narrowing that excludes it, the first admitted candidate that fits.
  Recipe default_recipe(std::size_t budget) const;
  /// The seconds of search that it asks for, to compare with a record's.
  double effort() const;

  Tunable& tunable;
  const Options& options;
  Settings settings;
  Conditions conditions;  ///< its narrowing holds only what applies to this tunable
  Key key;
  cache::Key stored_key;
  std::string versions;
  std::string narrowing;
  std::vector<Recipe> rejected;
  bool may_end_early = false;  ///< whether its sweep goes by the stopping rule
};

}  // namespace fftune::detail
