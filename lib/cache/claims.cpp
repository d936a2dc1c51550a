#include <unistd.h>

#include <set>
#include <thread>

#include "cache/files.hpp"
#include "cache/locked_file.hpp"
#include "cache/owner.hpp"
#include "cache/store.hpp"

namespace fftune::detail::cache {
namespace {

constexpr std::chrono::milliseconds kPollInterval{25};
/// A claim from further in the future than this means that the clock was set back.
constexpr double kClockSlackSeconds = 5;

double unix_seconds() { return Seconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

std::string claim_name(const Key& key) {
  const Device& device = key.device;
  return "key " + device.model + "|" + device.arch + "|" + std::to_string(device.units) + "|" +
         std::to_string(device.memory_mib) + "|" + device.link + "|" + key.problem;
}

std::string postponement_name(const Key& key, const std::string& search) {
  return "postponed " + claim_name(key) + "|" + search;
}

void put_claim(Connection& sql, const std::string& name, const std::string& owner, Seconds lifetime) {
  const double now = unix_seconds();
  sql.run("DELETE FROM claims WHERE expires_at < ?", now);
  sql.run("INSERT OR REPLACE INTO claims (name, owner, claimed_at, expires_at) VALUES (?, ?, ?, ?)", name,
          owner, now, now + lifetime.count());
}

/// Nothing if the claim has expired.
std::optional<std::string> claim_owner(Connection& sql, const std::string& name) {
  const double now = unix_seconds();
  Statement holder(
      sql,
      "SELECT CAST(owner AS TEXT) FROM claims WHERE name = ? AND expires_at > ? AND claimed_at < ?"
      " AND typeof(expires_at) = 'real'",
      name, now, now + kClockSlackSeconds);
  return holder.step() ? std::optional(holder.text()) : std::nullopt;
}

/// Owners in this process whose release did not reach the file, and for which it must not wait. Use it only
/// inside Files' bodies, which are serialised.
std::set<std::string>& stranded_owners() {
  static auto& owners = *new std::set<std::string>;
  return owners;
}

/// One attempt to hold a name.
class Claimant {
 public:
  Claimant(std::string name, const std::string& host) : name_(std::move(name)), self_(Owner::fresh(host)) {}

  /// Gives whoever has it instead, such as "process 12 on node1", or else nothing.
  std::string try_claim(Files& files, Seconds lifetime) const {
    // Waiters only read, so that they do not slow the holder's writes.
    std::string holder;
    files.read(Tier::own, [&](Rows& rows, const CacheFile&) {
      if (holder.empty()) holder = active_holder(rows.sql());
    });
    if (!holder.empty()) return holder;
    const auto found = std::make_shared<std::string>();
    files.write_patiently([*this, lifetime, found](Rows& rows, const CacheFile&) {
      *found = active_holder(rows.sql());
      if (found->empty()) put_claim(rows.sql(), name_, self_.text(), lifetime);
    });
    const std::lock_guard lock(sqlite_mutex());  // a write that is put off runs on another thread
    return *found;
  }

  void release(Files& files) const {
    if (getpid() != self_.pid) return;  // a forked child does not end its parent's claim
    const auto remove = [*this](Rows& rows, const CacheFile&) {
      rows.sql().run("DELETE FROM claims WHERE name = ? AND owner = ?", name_, self_.text());
    };
    files.write_patiently([owner = self_.text(), remove](Rows& rows, const CacheFile& source) {
      if (source.file == kInMemory) stranded_owners().insert(owner);
      remove(rows, source);
    });
    files.read(Tier::own, [&](Rows& rows, const CacheFile& source) {
      if (source.file == kInMemory) remove(rows, source);
    });
  }

 private:
  std::string active_holder(Connection& sql) const {
    const std::optional<std::string> owner = claim_owner(sql, name_);
    if (!owner || *owner == self_.text() || stranded_owners().contains(*owner)) return "";
    const Owner holder = Owner::parse(*owner);
    const Owner::State state = holder.state_seen_by(self_);
    if (state == Owner::State::ended || state == Owner::State::stopped) return "";
    return "process " + std::to_string(holder.pid) + " on " + holder.scope.substr(0, holder.scope.find('/'));
  }

  std::string name_;
  Owner self_;
};

}  // namespace

Claim Store::claim_key(const Key& key, const ClaimTerms& terms) { return claim(claim_name(key), terms); }

Claim Store::claim_device(const std::string& physical_id, const ClaimTerms& terms) {
  return claim("device " + physical_id, terms);
}

void Store::postpone(const Key& key, const std::string& search, Seconds time) {
  files_->write([name = postponement_name(key, search), time](Rows& rows, const CacheFile&) {
    put_claim(rows.sql(), name, "", time);
  });
}

bool Store::is_postponed(const Key& key, const std::string& search) {
  bool found = false;
  files_->read(Tier::own, [&](Rows& rows, const CacheFile&) {
    found = found || claim_owner(rows.sql(), postponement_name(key, search)).has_value();
  });
  return found;
}

Claim Store::claim(const std::string& name, const ClaimTerms& terms) {
  const Claimant claimant(name, files_->options().host);
  const auto start = std::chrono::steady_clock::now();
  for (std::string holder; !(holder = claimant.try_claim(*files_, terms.lifetime)).empty();) {
    if (std::chrono::steady_clock::now() - start >= terms.max_wait) return {};
    if (terms.on_wait) terms.on_wait(holder);
    std::this_thread::sleep_for(kPollInterval);
    if (terms.give_up && terms.give_up()) return {};
  }
  return Claim([claimant, files = files_] { claimant.release(*files); });
}

}  // namespace fftune::detail::cache
