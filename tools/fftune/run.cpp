#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <numeric>
#include <utility>

#include "any_plan.hpp"
#include "device/timer.hpp"
#include "file_operands.hpp"
#include "file_problem.hpp"
#include "file_types.hpp"
#include "graph/members.hpp"
#include "npy/array.hpp"
#include "problem/text.hpp"
#include "problem_words.hpp"
#include "results.hpp"
#include "runtime/config/environment.hpp"
#include "session.hpp"
#include "subcommands.hpp"
#include "terminal.hpp"

namespace fftune::cli {
namespace {

/// The mapped data of the files.
struct FileArrays {
  const void* in = nullptr;
  void* out = nullptr;
  const fftune::Operands& operands;
};

void stop_if_interrupted() {
  if (was_interrupted()) throw Error("interrupted; no output was written");
}

void report_progress(const Description& problem, double share) {
  stop_if_interrupted();
  show_status(fmt::format("transforming {}: {:.0f}%", format_bytes(problem.input_bytes()), 100 * share));
}

/// Goes through the batch in slices, between which progress is shown and Ctrl-C is heeded.
void transform_arrays(HostPlan& plan, const Description& problem, const FileArrays& arrays) {
  constexpr std::size_t kSliceBytes = std::size_t{1} << 30;
  // Each slice starts a run, and starts with the first filter.
  const std::int64_t run_entries = detail::granule_of(problem, detail::kBatchDim);
  const detail::Tensor* filter = problem.filter();
  std::int64_t granule = std::lcm(run_entries, filter != nullptr ? filter->shape[detail::kBatchDim] : 1);
  // Every call counts its members from 0, which an expression could tell.
  const auto varies = [](const detail::Tensor& array) { return array.shape[detail::kBatchDim] > 1; };
  if (is_ever_read(problem, {detail::Read::Of::member}) || std::ranges::any_of(problem.arrays(), varies))
    granule = problem.batch();
  const std::size_t in_bytes = problem.input_bytes() / problem.batch();
  const std::size_t run_bytes = problem.output_bytes() / (problem.batch() / run_entries);
  const auto slice =
      granule * static_cast<std::int64_t>(std::max<std::size_t>(1, kSliceBytes / in_bytes / granule));
  for (std::int64_t first = 0; first < problem.batch(); first += slice) {
    report_progress(problem, static_cast<double>(first) / static_cast<double>(problem.batch()));
    plan.execute(static_cast<const std::byte*>(arrays.in) + first * in_bytes,
                 static_cast<std::byte*>(arrays.out) + first / run_entries * run_bytes, arrays.operands,
                 std::min(slice, problem.batch() - first));
  }
}

/// The plan streams the files through the device, and reports after each tile.
void transform_arrays(Plan& plan, const Description& problem, const FileArrays& arrays) {
  plan.set_progress([&problem, shown = -1](double share) mutable {
    const auto percent = static_cast<int>(100 * share);
    if (std::exchange(shown, percent) != percent) report_progress(problem, share);
  });
  plan.execute(arrays.in, arrays.out, arrays.operands);  // blocks, since the data is pageable
}

void print_run(const CommandLine& arguments, const TuneResult& result, const FileProblem& job,
               double run_ms) {
  const std::string& path = arguments.operands()[1];
  if (arguments.json()) {
    return record_of(result).add("output", path).add("shape", job.output_shape).add("run_ms", run_ms).print();
  }
  print_heading(result);
  print_field("wrote", fmt::format("{}, shape {}, transformed in {}", path, fmt::join(job.output_shape, "x"),
                                   format_ms(run_ms)));
}

void require_output_name(const CommandLine& arguments) {
  const std::string& name = arguments.operands()[1];
  if (name == "-") throw InputError("run writes NumPy's .npy format to a file, not to stdout; name one");
  const std::string extension = detail::lower_case(std::filesystem::path(name).extension().string());
  // Digits are part of a name, as in sigma0.5.
  if (extension != ".npy" && extension.size() > 1 &&
      std::isalpha(static_cast<unsigned char>(extension[1])) != 0) {
    throw InputError(fmt::format("{}: run writes only NumPy's .npy format; end the name in .npy", name));
  }
  // In `run in.npy inverse`, the output was forgotten.
  if (name.find_first_of("./") != std::string::npos) return;
  if (name.find('=') != std::string::npos || detail::are_problem_words(name) ||
      detail::are_problem_words(arguments.words(1))) {
    throw InputError(
        fmt::format("the output file is missing before '{0}'; for a file of that name, write ./{0}", name));
  }
}

/// The files that a command line names, and what is done to them.
class FileRun {
 public:
  explicit FileRun(const CommandLine& arguments)
      : arguments_(arguments),
        output_path_(arguments.operands()[1]),
        input_(arguments.operands()[0]),
        operands_(arguments) {
    if (const auto path = arguments.text("filter")) filter_.emplace(*path);
  }

  void run() {
    const FileProblem direct = job_for(Reading::direct);
    const Options options = options_from(arguments_);
    // The output comes before the plan, so that a bad path or a full disk costs no sweep.
    npy::OutputArray output(output_path_, direct.output_dtype, direct.output_shape);
    operands_.upload(options.device, output_path_);
    const FileProblem copied = job_for(Reading::copied);
    const bool has_fallback = describe(copied.draft).text() != describe(direct.draft).text();
    try {
      return transform(direct, options, output);
    } catch (const OutOfMemory&) {
      if (!has_fallback) throw;
    } catch (const CacheMiss&) {
      if (!has_fallback) throw;
    }
    transform(copied, options, output);
  }

 private:
  FileProblem job_for(Reading reading) const {
    const auto with_flags = [this](const detail::Draft& draft) {
      return with_expressions(draft, arguments_, std::bind_front(&FileOperands::declare, &operands_));
    };
    FileProblem job = problem_for_file(input_.header(), filter_ ? &filter_->header() : nullptr,
                                       arguments_.words(2), reading, with_flags);
    job.draft.problem.in = job.draft.problem.out = Location::pageable;
    job.draft = with_leading_axes_as_batch(job.draft);
    if (describe(job.draft).filter() != nullptr && !filter_)
      throw InputError("conv and corr need --filter FILE");
    return job;
  }

  void transform(const FileProblem& job, const Options& options, npy::OutputArray& output) {
    const Description problem = describe(job.draft);
    with_plan(problem, options, [&](auto& plan) {
      stop_if_interrupted();
      const FileArrays arrays = {input_.data_as(job.input_dtype, job.input_shape, output_path_),
                                 output.data(), operands_.operands()};
      if (filter_) plan.set_filter(filter_->data_as(dtype_of(given_filter(problem).type), output_path_));
      const double run_ms = detail::wall_time_ms([&] { transform_arrays(plan, problem, arrays); });
      show_status("writing " + output_path_);
      output.commit(stop_if_interrupted);
      clear_status();
      print_run(arguments_, plan.result(), job, run_ms);
    });
  }

  const CommandLine& arguments_;
  std::string output_path_;
  npy::InputArray input_;
  std::optional<npy::InputArray> filter_;
  FileOperands operands_;
};

int transform_file(const CommandLine& arguments) {
  require_output_name(arguments);
  FileRun(arguments).run();
  return kDone;
}

}  // namespace

Command run_command() {
  return {.name = "run",
          .summary = "Transform a NumPy file",
          .operands = {"FILES", "IN.npy OUT.npy, then any words, such as inverse, dct2, axes=1 or norm=ortho",
                       2, Operands::kAny},
          .flags = with_tuning_flags(
              with_expression_flags({{"filter", "FILE.npy", "The filter of conv or corr"}}, true)),
          .footer = kProblemWords,
          .run = transform_file};
}

}  // namespace fftune::cli
