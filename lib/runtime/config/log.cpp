#include "runtime/config/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "runtime/per_process.hpp"

namespace fftune::detail {
namespace {

// Never destroyed, and never registered: the program's own use of spdlog cannot reach it.
spdlog::logger& own_logger() {
  static spdlog::logger& logger = *[] {
    auto* made = new spdlog::logger("fftune", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_pattern("fftune: %l: %v");
    made->set_level(spdlog::level::warn);
    return made;
  }();
  return logger;
}

spdlog::level::level_enum spdlog_level(LogLevel level) noexcept {
  using namespace spdlog::level;
  return std::array{trace, debug, info, warn, err}[static_cast<std::size_t>(level)];
}

bool is_first_time(std::string_view message) {
  constexpr std::size_t kMostRemembered = 1024;  // many name a problem
  struct Given {
    std::mutex mutex;
    std::set<std::string> messages;
  };
  auto& given = per_process<Given>();
  const std::scoped_lock lock(given.mutex);
  if (given.messages.size() == kMostRemembered) given.messages.clear();
  return given.messages.emplace(message).second;
}

}  // namespace

void log(LogLevel level, std::string_view message) noexcept {
  own_logger().log(spdlog_level(level), spdlog::string_view_t(message.data(), message.size()));
}

bool is_logged(LogLevel level) noexcept { return own_logger().should_log(spdlog_level(level)); }

void warn_once(std::string_view message) noexcept {
  if (is_logged(LogLevel::warn) && is_first_time(message)) log(LogLevel::warn, message);
}

bool set_log_level(std::string_view word) {
  const spdlog::level::level_enum level = spdlog::level::from_str(std::string(word));
  if (level == spdlog::level::off && word != "off") return false;  // its answer to any unknown word
  own_logger().set_level(level);
  return true;
}

}  // namespace fftune::detail
