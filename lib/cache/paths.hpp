#pragma once

#include <string>
#include <vector>

/// Where the files of a cache lie. Beside CACHE itself there may be CACHE.hosts/NAME.db for each host on a
/// network filesystem, and FILE.next after any file that is damaged.
namespace fftune::detail::cache {

std::string machine_file(const std::string& cache, const std::string& host);
std::string successor_file(const std::string& file);
/// Those that exist, CACHE itself first.
std::vector<std::string> files_of(const std::string& cache);

/// Judged by the nearest folder that exists.
bool on_network_filesystem(const std::string& path);
/// Owned by this user, and writable by no one else.
bool is_private(const std::string& file);
bool exists(const std::string& path);

std::string absolute_path(const std::string& path);
/// Throws FileError.
void make_parent_folders(const std::string& file);
std::string machine_name();

}  // namespace fftune::detail::cache
