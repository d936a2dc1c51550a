#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "command.hpp"
#include "fftune/options.hpp"
#include "graph/description.hpp"

// The problems that a command line names.
namespace fftune::cli {

struct ListLine {
  /// Reads `PROBLEM` or `PROBLEM only tile=4,8 threads=1`.
  static ListLine parse(std::string_view words);
  std::string text() const;
  /// With the line's narrowing, which overrides flags and variables of the same names.
  Options narrowed(Options options) const;

  Description problem;
  std::string narrowing = {};
};

struct ProblemList {
  std::vector<ListLine> lines;
  /// The devices that the lines from `fftune cache misses` name, each once.
  std::vector<std::string> devices = {};
};

/// The operands as one problem, or the list that --file names.
ProblemList list_from(const CommandLine& arguments);

/// What follows the `#` on a line of `fftune cache misses`. list_from() reads the device back.
std::string miss_comment(std::int64_t count, std::string_view device, std::string_view reason);
/// Throws InputError if the list names another device than this one.
void require_device(const ProblemList& list, int device);

}  // namespace fftune::cli
