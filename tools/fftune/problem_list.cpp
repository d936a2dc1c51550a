#include "problem_list.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cache/records.hpp"
#include "device/identity.hpp"
#include "expression_flags.hpp"
#include "fftune/error.hpp"
#include "output.hpp"
#include "problem/pipeline_access.hpp"
#include "problem/spelling.hpp"
#include "problem/text.hpp"
#include "runtime/config/environment.hpp"
#include "runtime/config/settings.hpp"
#include "text_file.hpp"

namespace fftune::cli {
namespace {

namespace cache = detail::cache;

/// The device in a comment that miss_comment() wrote; empty for any other.
std::string_view device_named_in(std::string_view line) {
  detail::take_until(line, "#");
  line.remove_prefix(std::min(line.find_first_not_of(" 0123456789"), line.size()));
  for (const std::string_view start : {"time on ", "times on ", "stored on "}) {
    if (!line.starts_with(start)) continue;
    const std::string_view device = line.substr(start.size(), line.find(": ") - start.size());
    if (device.starts_with("host ") || device.find(" sm_") != std::string_view::npos) return device;
  }
  return {};
}

ProblemList read_list(const std::string& path) {
  constexpr std::size_t kMaxBytes = std::size_t{16} << 20;
  ProblemList list;
  detail::for_each_line(read_text(path, kMaxBytes), [&](std::string_view line) {
    const std::string_view device = device_named_in(line);
    if (!device.empty() && std::ranges::count(list.devices, device) == 0) list.devices.emplace_back(device);
    if (!line.starts_with('#')) list.lines.push_back(ListLine::parse(detail::words_of_line(line)));
  });
  if (list.lines.empty()) print_note(path + " lists no problem");
  return list;
}

}  // namespace

ListLine ListLine::parse(std::string_view words) {
  const std::size_t only = words.find(cache::kOnly);
  ListLine line{detail::PipelineAccess::problem(Pipeline::parse(words.substr(0, only)))};
  if (only == std::string_view::npos) return line;
  line.narrowing = words.substr(only + cache::kOnly.size());
  line.narrowed({});  // throws for a bad one
  return line;
}

std::string ListLine::text() const {
  return problem.text() + (narrowing.empty() ? "" : std::string(cache::kOnly) + narrowing);
}

Options ListLine::narrowed(Options options) const {
  for (const std::string& word : detail::split_list(narrowing, " ")) {
    std::string_view values = word;
    const std::string name(detail::take_until(values, "="));
    if (values.empty())
      throw InputError(fmt::format("'{}' is no narrowing; write it as in 'only tile=4,8'", word));
    detail::narrow(options, name, values);
  }
  return options;
}

ProblemList list_from(const CommandLine& arguments) {
  const auto path = arguments.text("file");
  if (path.has_value() != arguments.operands().empty()) {
    throw InputError("give either a problem, such as 1024 batch=100, or --file LIST");
  }
  if (!path)
    return {.lines = {{describe(with_expressions(detail::parse_draft(arguments.words()), arguments))}}};
  if (has_expression_flags(arguments))
    throw InputError("expressions, arrays and scalars are for one problem, not for --file");
  try {
    return read_list(*path);
  } catch (const InputError& error) {
    throw InputError(*path + ": " + error.what());
  }
}

std::string miss_comment(std::int64_t count, std::string_view device, std::string_view reason) {
  const std::string how_often =
      count == 0 ? "stored" : fmt::format("{} time{}", count, count == 1 ? "" : "s");
  return fmt::format("{} on {}: {}", how_often, device, reason);
}

void require_device(const ProblemList& list, int device) {
  for (const std::string& wanted : list.devices) {
    const detail::DeviceIdentity& here = detail::identity_of(device);
    if (wanted == here.text(false) || wanted == here.text(true)) continue;
    throw InputError(fmt::format(
        "the list has misses of {}, but this is {}. Tune it on that device, list this one's with 'fftune "
        "cache misses --device', or remove the comments to tune it here all the same",
        wanted, here.text(true)));
  }
}

}  // namespace fftune::cli
