#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

namespace fftune::detail::cache {

/// Who holds a claim or a lock. Other processes read it as "PID SERIAL SCOPE".
struct Owner {
  enum class State { running, stopped, ended, out_of_sight };

  /// A new one in this process.
  static Owner fresh(const std::string& machine);
  /// Text that names no process gives an owner that has ended.
  static Owner parse(const std::string& text);

  std::string text() const;
  State state_seen_by(const Owner& other) const;

  pid_t pid = 0;
  std::uint64_t serial = 0;
  std::string scope;  ///< within which the pid means something: one namespace of one boot of one machine
};

}  // namespace fftune::detail::cache
