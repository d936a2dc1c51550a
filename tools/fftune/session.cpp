#include "session.hpp"

#include <fmt/core.h>

#include <sstream>

#include "device/cuda.hpp"
#include "fftune/error.hpp"
#include "output.hpp"
#include "problem_list.hpp"
#include "runtime/config/settings.hpp"
#include "terminal.hpp"

namespace fftune::cli {
namespace {

std::vector<std::string> split_at_commas(const std::string& text) {
  std::vector<std::string> items;
  std::istringstream stream(text);
  for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
  return items;
}

void read_narrowing(const CommandLine& arguments, Options& options) {
  options.tile = arguments.integers("tile", 1);
  options.streams = arguments.integers("streams", 1);
  options.block = arguments.integers("block", 1);
  options.grid = arguments.integers("grid", 1);
  options.ept = arguments.integers("ept", 1);
  options.fpb = arguments.integers("fpb", 1);
  if (arguments.has("threads")) options.only["threads"] = arguments.integers("threads", 1);
  options.strategy = split_at_commas(arguments.text("strategy").value_or(""));
}

void show_sweep(const Progress& progress) {
  if (progress.finished) return clear_status();
  std::string best;
  if (!progress.best.recipe.entries().empty()) {
    best = fmt::format(", best {} ({})", format_ms(progress.best.time_ms), progress.best.recipe.text());
  }
  show_status(
      fmt::format("{}: {} trials, {:.1f} s{}", progress.problem, progress.trials, progress.seconds, best));
}

}  // namespace

int device_from(const CommandLine& arguments) {
  const auto word = arguments.text("device");
  if (word == "host") return kHostDevice;
  if (!word) {
    if (detail::gpu_count() > 0) return 0;
    print_note("no usable GPU; using the host");
    return kHostDevice;
  }
  if (word->empty() || word->size() > 4 || word->find_first_not_of("0123456789") != std::string::npos) {
    throw InputError(fmt::format("--device takes a GPU's number or 'host', not '{}'", *word));
  }
  if (detail::gpu_count() == 0) throw InputError(fmt::format("--device {}: there is no usable GPU", *word));
  return detail::resolve_device(std::stoi(*word));
}

std::vector<Flag> with_tuning_flags(std::vector<Flag> own) {
  const std::vector<Flag> shared = {
      {"mode", "WORD", "tune, adaptive, cache-only, strict, retune or off (default: FFTUNE_MODE, tune)"},
      {"time-limit", "SECONDS", "For each sweep (default: FFTUNE_TIME_LIMIT, 10)"},
      {"memory", "LIMIT", "Such as 50% of free memory, or 2GiB (default: FFTUNE_MEMORY, 80%)"},
      {"strategy", "NAME,...", "Sweep only these strategies"},
      {"tile", "N,...", "Sweep only these tile widths"},
      {"streams", "N,...", "Sweep only these stream counts"},
      {"block", "N,...", "Sweep only these block sizes"},
      {"grid", "N,...", "Sweep only these grid sizes"},
      {"ept", "N,...", "Sweep only these numbers of elements per thread"},
      {"fpb", "N,...", "Sweep only these numbers of FFTs per block"},
      {"threads", "N,...", "Sweep only these numbers of CPU threads"}};
  own.insert(own.end(), shared.begin(), shared.end());
  return own;
}

Options read_tuning_flags(const CommandLine& arguments) {
  Options options;
  options.cache = arguments.text("cache");
  if (const auto mode = arguments.text("mode")) options.mode = parse_mode(*mode);
  if (const auto memory = arguments.text("memory")) options.memory = MemoryLimit::parse(*memory);
  options.time_limit = arguments.number("time-limit", 0);
  read_narrowing(arguments, options);
  detail::resolve(options);  // so that a bad variable is one usage error, not a failure of each problem
  return options;
}

Options options_from(const CommandLine& arguments, std::optional<int> device) {
  Options options = read_tuning_flags(arguments);
  options.device = device ? *device : device_from(arguments);
  options.progress = show_sweep;
  options.interrupt = &catch_interrupts();
  return options;
}

int for_each_problem(const CommandLine& arguments, const std::vector<ListLine>& lines, const Options& options,
                     const std::function<void(const Description&, const Options&)>& work) {
  int status = kDone;
  for (const ListLine& line : lines) {
    const Description& problem = line.problem;
    try {
      work(problem, line.narrowed(options));
    } catch (const Error& error) {
      if (!arguments.has("file")) throw;
      if (arguments.json()) JsonObject().add("problem", problem.text()).add("failure", error.what()).print();
      print_note(problem.text() + ": " + error.what());
      status = kFailed;
      const auto* device_error = dynamic_cast<const DeviceError*>(&error);
      if (device_error != nullptr && device_error->sticky()) break;
    }
    flush_results();
    if (!was_interrupted()) continue;
    print_note("interrupted; the trials made so far are kept");
    return kFailed;
  }
  return status;
}

}  // namespace fftune::cli
