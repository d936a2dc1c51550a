#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cache_commands/reader.hpp"
#include "graph/description.hpp"

/// Which keys a command line means.
namespace fftune::cli::inspect {

/// The product of the lengths in a word such as `256x256`.
double points_in(std::string_view shape);

/// `own`, then --size and --kind.
std::vector<Flag> with_filter_flags(std::vector<Flag> own);
bool has_filter(const CommandLine& arguments);
/// From --device, --size and --kind. Throws InputError.
KeyFilter filter_from(const CommandLine& arguments);

/// Here --device also takes part of a name, since the cache's devices need not be on this machine.
KeyFilter device_filter_from(const CommandLine& arguments);
/// True if --device is such a name.
bool names_device_by_text(const CommandLine& arguments);

/// Nothing for a kernel, for a pipeline with expressions or a tile of one, or for words that only a later
/// version knows.
std::optional<Description> problem_of(const cache::Key& key);

/// The operands as the name of a workload: an FFT problem with any expressions of the flags, or else a key as
/// it is listed, or a kernel's name, or the first words of its key.
class WorkloadName {
 public:
  explicit WorkloadName(const CommandLine& arguments);

  const std::optional<Description>& fft() const { return fft_; }
  const std::string& text() const { return text_; }
  /// The host's keys do not say where the data lives.
  const std::string& text_on(const cache::Device& device) const;

  /// On any device that --device allows.
  bool matches(const cache::Key& key) const;
  /// For when no key matches: throws InputError, with the parser's complaint, unless it is an FFT.
  void require_fft() const;

 private:
  std::optional<Description> fft_;
  std::string text_;
  std::string host_text_;
  std::string why_no_fft_;
  KeyFilter on_device_;
};

inline const Operands kWorkloadOperands{"PROBLEM", "An FFT problem, or a kernel's name", 1, Operands::kAny};

}  // namespace fftune::cli::inspect
