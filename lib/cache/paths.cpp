#include "cache/paths.hpp"

#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <filesystem>

#include "cache/sql.hpp"
#include "cache/store.hpp"

namespace fftune::detail::cache {
namespace {

namespace fs = std::filesystem;

/// Values of statfs's f_type.
constexpr std::array<std::uint32_t, 13> kNetworkFilesystems{
    0x00006969,  // NFS
    0x0000517b,  // SMB
    0xfe534d42,  // SMB2
    0xff534d42,  // CIFS
    0x0bd00bd0,  // Lustre
    0x47504653,  // GPFS
    0x19830326,  // BeeGFS
    0x00c36400,  // CephFS
    0xaad7aaea,  // PanFS
    0x5346414f,  // AFS
    0x6b414653,  // kAFS
    0x18031977,  // WekaFS
    0x65735546,  // FUSE: sshfs, GlusterFS, object stores
};

std::string machines_folder(const std::string& cache) { return cache + ".hosts"; }

}  // namespace

std::string default_path() {
  // The XDG specification has a relative path ignored.
  const char* xdg = std::getenv("XDG_CACHE_HOME");
  if (xdg != nullptr && *xdg == '/') return std::string(xdg) + "/fftune/tunecache.db";
  const char* home = std::getenv("HOME");
  if (home != nullptr && *home != '\0') return std::string(home) + "/.cache/fftune/tunecache.db";
  return {};
}

std::string machine_file(const std::string& cache, const std::string& host) {
  std::string name = host;
  std::ranges::replace(name, '/', '_');
  return machines_folder(cache) + "/" + name + ".db";
}

std::string successor_file(const std::string& file) { return file + ".next"; }

std::vector<std::string> files_of(const std::string& cache) {
  std::vector<std::string> files;
  std::error_code error;
  for (fs::directory_iterator it(machines_folder(cache), error), end; !error && it != end;
       it.increment(error)) {
    const fs::path& file = it->path();
    if (file.extension() == ".db" || file.extension() == ".next") files.push_back(file);
  }
  std::ranges::sort(files);
  std::vector<std::string> chain;
  if (exists(cache)) chain.push_back(cache);
  for (std::string file = successor_file(cache); exists(file); file = successor_file(file))
    chain.push_back(file);
  files.insert(files.begin(), chain.begin(), chain.end());
  return files;
}

bool on_network_filesystem(const std::string& path) {
  struct statfs status{};
  for (fs::path place = absolute_path(path); statfs(place.c_str(), &status) != 0;
       place = place.parent_path()) {
    if (!place.has_relative_path()) return false;
  }
  return std::ranges::count(kNetworkFilesystems, static_cast<std::uint32_t>(status.f_type)) > 0;
}

bool is_private(const std::string& file) {
  struct stat status{};
  return stat(file.c_str(), &status) == 0 && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::string absolute_path(const std::string& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  return error ? "./" + path : absolute.string();
}

void make_parent_folders(const std::string& file) {
  std::error_code error;
  fs::create_directories(fs::path(absolute_path(file)).parent_path(), error);
  if (error) throw FileError(Trouble::unusable, "its folder cannot be made: " + error.message());
}

std::string machine_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

}  // namespace fftune::detail::cache
