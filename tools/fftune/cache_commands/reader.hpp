#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cache_commands/storage.hpp"

namespace fftune::cli::inspect {

using KeyFilter = std::function<bool(const cache::Key&)>;

struct Listed {
  cache::Summary summary;
  const std::string* file = nullptr;  ///< valid while the reader lives
  bool is_site = false;
  bool is_stale = false;  ///< see dated_summaries()
};

/// Caches and exports read as one, and left unchanged. What cannot be read is reported on stderr and left
/// out; if no file at all can be read, that is an error.
class CacheReader {
 public:
  /// The cache that the arguments name.
  explicit CacheReader(const CommandLine& arguments);
  /// A cache with all its files, an export, or `-` for an export on stdin.
  explicit CacheReader(const std::string& path);
  /// As a run sees it: the cache that the arguments name, then FFTUNE_SITE_CACHE.
  static CacheReader with_sites(const CommandLine& arguments);

  /// False once anything has been left out.
  bool is_whole() const { return is_whole_; }
  bool is_site(const std::string& file) const;

  /// By device, then by problem.
  std::vector<cache::Key> keys(const KeyFilter& wanted);
  /// In the same order; one for each key, narrowing and versions.
  std::vector<Listed> summaries(const KeyFilter& wanted);
  /// In the same order, with the files' accounts of each key joined as `import` joins them.
  std::vector<cache::Entry> entries(const KeyFilter& wanted, cache::Trials trials);
  /// Each file's own account of each key, file by file.
  void for_each_entry(const KeyFilter& wanted, cache::Trials trials,
                      const std::function<void(cache::Entry, const std::string& file)>& visit);
  /// One transaction on each file.
  void read(const std::function<void(cache::Rows&, const std::string& file)>& body);

 private:
  struct File {
    std::string name;
    std::unique_ptr<cache::Database> exported;  ///< null for a database, which is opened for each read
    bool is_readable = true;
  };

  CacheReader() = default;
  void add(const std::string& path);

  std::vector<File> files_;
  std::size_t own_files_ = SIZE_MAX;  ///< the rest are sites
  bool is_whole_ = true;
};

/// The order of every listing: numbers within problems count by value, so 512 comes before 1024.
bool comes_before(const cache::Key& a, const cache::Key& b);
bool is_same_key(const cache::Key& a, const cache::Key& b);

inline bool any_key(const cache::Key& /*key*/) { return true; }

}  // namespace fftune::cli::inspect
