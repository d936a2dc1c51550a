#include "cache/owner.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <unistd.h>

namespace fftune::detail::cache {
namespace {

std::string first_line_of(const std::string& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return line;
}

}  // namespace

Owner Owner::fresh(const std::string& machine) {
  // A process may hold two copies of the library, which must not count alike.
  static std::atomic<std::uint64_t> last_serial{reinterpret_cast<std::uintptr_t>(&last_serial)};
  std::error_code ignored;
  return {getpid(), ++last_serial,
          machine + "/" + first_line_of("/proc/sys/kernel/random/boot_id") + "/" +
              std::filesystem::read_symlink("/proc/self/ns/pid", ignored).string()};
}

Owner Owner::parse(const std::string& text) {
  Owner owner;
  std::istringstream words(text);
  return std::getline(words >> owner.pid >> owner.serial >> std::ws, owner.scope) ? owner : Owner{};
}

std::string Owner::text() const { return std::to_string(pid) + " " + std::to_string(serial) + " " + scope; }

Owner::State Owner::state_seen_by(const Owner& other) const {
  if (pid <= 0) return State::ended;
  if (scope != other.scope) return State::out_of_sight;
  if (kill(pid, 0) != 0 && errno == ESRCH) return State::ended;
  // These still answer to kill: killed but not yet waited for, stopped as by Ctrl-Z, and held by a debugger.
  const std::string status = first_line_of("/proc/" + std::to_string(pid) + "/stat");
  const std::size_t name_end = status.rfind(") ");
  const char letter = name_end == std::string::npos ? 'R' : status[name_end + 2];
  if (letter == 'Z') return State::ended;
  return letter == 'T' || letter == 't' ? State::stopped : State::running;
}

}  // namespace fftune::detail::cache
