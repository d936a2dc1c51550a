#include "cache_commands/storage.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <filesystem>
#include <fstream>

#include "cache/damage.hpp"
#include "cache/export_format.hpp"
#include "cache/merge.hpp"
#include "cache/paths.hpp"
#include "cache/store.hpp"
#include "output.hpp"
#include "problem/spelling.hpp"
#include "text_file.hpp"

namespace fftune::cli::inspect {
namespace {

bool is_default_cache(const CommandLine& arguments) {
  return !arguments.has("cache") && cache_path(arguments) == cache::default_path();
}

}  // namespace

detail::Settings cache_settings(const CommandLine& arguments) {
  Options options;
  options.cache = arguments.text("cache");
  return detail::resolve(options);
}

std::string cache_path(const CommandLine& arguments) {
  std::string path = cache_settings(arguments).cache;
  if (path.empty()) throw InputError("no cache: give --cache, or set FFTUNE_CACHE, XDG_CACHE_HOME or HOME");
  return path;
}

std::vector<std::string> cache_files(const CommandLine& arguments) {
  const std::string path = cache_path(arguments);
  if (path == cache::kInMemory) return {};
  std::vector<std::string> files = cache::files_of(path);
  if (files.empty() && !is_default_cache(arguments)) throw InputError(path + ": no such cache");
  if (files.empty()) print_note("nothing has been tuned yet: " + path + " does not exist");
  return files;
}

void change_file(const std::string& file, const std::function<void(cache::Rows&)>& change) {
  const bool is_new = !cache::exists(file);
  try {
    cache::Database(file, cache::Access::write).write(change);
  } catch (const cache::FileError& error) {
    // If it is locked, someone else has begun to use it.
    if (is_new && error.trouble() != cache::Trouble::locked) std::remove(file.c_str());
    throw_about(file, error);
  }
}

std::string file_for_additions(const CommandLine& arguments) {
  std::string file = cache_path(arguments);
  if (file == cache::kInMemory) throw InputError("a change to :memory: would be lost; give --cache FILE");
  for (; cache::exists(cache::successor_file(file)); file = cache::successor_file(file)) {
    if (cache::examine(file).damage.empty()) break;
  }
  return file;
}

void throw_about(const std::string& file, const cache::FileError& error) {
  const std::string message = file + ": " + error.what();
  if (message.ends_with("not a database")) {
    throw InputError(message + (is_export(file) ? "; an export can only be read"
                                                : ", nor an export, which has one JSON object a line"));
  }
  if (error.trouble() == cache::Trouble::corrupt) throw InputError(message + " (see 'fftune cache check')");
  if (std::error_code ignored; std::filesystem::is_directory(file, ignored)) throw InputError(message);
  throw Error(message);
}

void add_joined(cache::Rows& rows, const cache::Entry& entry) {
  rows.replace(cache::join(rows.entry(entry.key, cache::Trials::load), entry));
}

bool is_export(const std::string& path) {
  std::error_code ignored;
  if (path == "-" || std::filesystem::is_fifo(path, ignored)) return true;
  std::array<char, 256> start{};
  std::ifstream(path, std::ios::binary).read(start.data(), start.size());
  // A database starts with a letter. What comes before the brace is for the reader of lines to judge.
  const auto* const first = std::ranges::find_if(start, [](char c) { return c > ' ' && c <= '~'; });
  return first != start.end() && *first == '{';
}

void read_export_file(const std::string& path, const std::function<void(cache::Entry)>& visit) {
  constexpr std::size_t kMaxBytes = std::size_t{4} << 30;
  try {
    detail::for_each_line(read_text(path, kMaxBytes),
                          [&](std::string_view line) { visit(cache::parse_export_line(line)); });
  } catch (const InputError& error) {
    throw InputError((path == "-" ? "stdin" : path) + ": " + error.what());
  }
}

}  // namespace fftune::cli::inspect
