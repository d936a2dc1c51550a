#include <fmt/core.h>

#include <map>

#include "device/cuda.hpp"
#include "fftune/error.hpp"
#include "output.hpp"
#include "problem/text.hpp"
#include "runtime/config/settings.hpp"
#include "selftest/machine.hpp"
#include "selftest/run_check.hpp"
#include "session.hpp"
#include "subcommands.hpp"
#include "terminal.hpp"

namespace fftune::cli {
namespace {

const char* word_for(CheckOutcome::Status status) {
  constexpr const char* kWords[] = {"ok", "skipped", "wrong", "failed"};
  return kWords[static_cast<int>(status)];
}

void print_machine(int device, bool as_json) {
  JsonObject record;
  for (const auto& [name, value] : describe_machine(device)) {
    record.add(name, value);
    if (!as_json) print_line(fmt::format("{:<10} {}", name, value));
  }
  as_json ? record.print() : print_line("");
  flush_results();
}

void print_check(const SelfCheck& check, const CheckOutcome& outcome, bool as_json) {
  const std::string problem = detail::parse_description(check.problem).text();
  if (as_json) {
    JsonObject()
        .add("check", check.name)
        .add("status", word_for(outcome.status))
        .add("problem", problem)
        .add("recipe", outcome.recipe.text())
        .add("error", outcome.error)
        .add("reason", outcome.reason)
        .print();
  } else {
    std::string line = fmt::format("{:<7}  {:<16}  {:>7}  {}", word_for(outcome.status), check.name,
                                   outcome.error ? fmt::format("{:.1e}", *outcome.error) : "-", problem);
    for (const std::string& more : {outcome.recipe.text(), outcome.reason}) {
      if (!more.empty()) line += " | " + more;
    }
    print_line(line);
  }
  // If the next check crashes, the report so far must be out.
  flush_results();
}

int run_selftest(const CommandLine& arguments) {
  using enum CheckOutcome::Status;
  Options options;
  options.device = device_from(arguments);
  print_machine(options.device, arguments.json());
  detail::resolve(options);  // so that a bad variable is one usage error, not a failure of each check
  detail::resolve_device(options.device);
  options.interrupt = &catch_interrupts();

  std::map<CheckOutcome::Status, int> counts;
  bool is_cuda_broken = false;
  for (const SelfCheck& check : options.device == kHostDevice ? host_checks() : gpu_checks()) {
    const CheckOutcome outcome =
        is_cuda_broken ? CheckOutcome{.status = skipped, .reason = "an earlier check left CUDA unusable"}
                       : run_check(check, options);
    is_cuda_broken = is_cuda_broken || outcome.broke_cuda;
    ++counts[outcome.status];
    print_check(check, outcome, arguments.json());
    if (was_interrupted()) throw Error("interrupted");
  }
  if (!arguments.json()) {
    print_line("");
    print_line(fmt::format("{}: {} ok, {} skipped, {} wrong, {} failed",
                           options.device == kHostDevice ? "the host, and no GPU, was checked"
                                                         : fmt::format("GPU {} was checked", options.device),
                           counts[ok], counts[skipped], counts[wrong], counts[failed]));
  }
  if (counts[wrong] + counts[failed] > 0) return kFailed;
  if (counts[ok] == 0) throw Error("no check could run");
  return kDone;
}

}  // namespace

Command selftest_command() {
  return {.name = "selftest",
          .summary = "Check each strategy's results on this device, and print what a bug report needs",
          .unused_flags = {"cache"},
          .run = run_selftest};
}

}  // namespace fftune::cli
