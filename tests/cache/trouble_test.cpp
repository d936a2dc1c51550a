#include <sys/resource.h>
#include <sys/stat.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <random>

#include "cache/harness.hpp"
#include "cache/paths.hpp"

namespace fftune::detail::cache {
namespace {

constexpr std::size_t kTestPageBytes = 4096;

class TroubleTest : public CacheTest {
 protected:
  /// Does what a run does on a miss, twice, and expects one warning and no other harm.
  void expect_to_carry_on(const StoreOptions& with, const char* warning) {
    Store store(with);
    for (const Key& key : {key_of(1001), key_of(1002)}) {
      EXPECT_THAT(recipes_in(store, key), IsEmpty());
      const Claim claim = store.claim_key(key, {});
      EXPECT_TRUE(claim.held());
      store.save_cubin("kernel", "code");
      store.save(record_of(key));
      EXPECT_THAT(recipes_in(store, key), ElementsAre("tile=8"));
    }
    EXPECT_THAT(warnings, ElementsAre(HasSubstr(warning)));
  }

  void expect_untouched(const char* warning) {
    const std::string before = bytes_of(file);
    expect_to_carry_on(options(), warning);
    EXPECT_TRUE(bytes_of(file) == before);
  }

  void expect_successor() {
    expect_untouched("tunecache.db.next");
    Store later(options());
    EXPECT_THAT(recipes_in(later, key_of(1001)), ElementsAre("tile=8"));
    EXPECT_THAT(examine(file).damage, testing::Not(IsEmpty()));
  }

  /// Holds a lock for a minute, or until it is destroyed.
  Child lock_holder(const char* begin) {
    const auto has_lock = shared_with_children<std::atomic<bool>>();
    Child holder([&] {
      PlainSqlite editor(file);
      ASSERT_EQ(editor.run(begin), SQLITE_OK);
      *has_lock = true;
      std::this_thread::sleep_for(60s);
    });
    wait_until([&] { return has_lock->load(); });
    return holder;
  }
};

TEST_F(TroubleTest, NotADatabase) {
  write_bytes(file, std::string(5000, 'x'));
  expect_successor();
}

TEST_F(TroubleTest, OneByte) {
  write_bytes(file, "x");
  expect_successor();
}

TEST_F(TroubleTest, Truncated) {
  fill(500);
  std::filesystem::resize_file(file, std::filesystem::file_size(file) / 2);
  expect_successor();
}

TEST_F(TroubleTest, AnotherProgramsDatabase) {
  run_sql(file, "CREATE TABLE notes (text)");
  expect_successor();
}

TEST_F(TroubleTest, FromANewerVersion) {
  fill(1);
  run_sql(file, "PRAGMA user_version = " + std::to_string(schema_version() + 1));
  expect_untouched("newer");
  EXPECT_THAT(files_of(file), ElementsAre(file));
}

TEST_F(TroubleTest, AFolder) { expect_to_carry_on(options_for(folder), "not a regular file"); }

TEST_F(TroubleTest, BelowAFile) {
  write_bytes(file, "");
  expect_to_carry_on(options_for(file + "/cache.db"), "folder");
}

TEST_F(TroubleTest, AMissingSiteCache) {
  StoreOptions with_site = options();
  with_site.site_paths = {folder + "/typo.db"};
  expect_to_carry_on(with_site, "typo.db");
}

TEST_F(TroubleTest, ReadOnly) {
  fill(1);
  ASSERT_EQ(chmod(file.c_str(), 0444), 0);
  ASSERT_EQ(chmod(folder.c_str(), 0755), 0);
  EXPECT_TRUE(Child([&] {
                constexpr uid_t kNobody = 65534;  // permissions do not bind root
                ASSERT_TRUE(geteuid() != 0 || seteuid(kNobody) == 0);
                expect_untouched("readonly");
                Store store(options());
                EXPECT_THAT(recipes_in(store, key_of(1)), ElementsAre("tile=8"));
              }).succeeds());
}

TEST_F(TroubleTest, NoHome) {
  EXPECT_TRUE(Child([&] {
                unsetenv("HOME");
                unsetenv("XDG_CACHE_HOME");
                expect_to_carry_on(options_for(""), "HOME");
              }).succeeds());
}

TEST_F(TroubleTest, NoRoomToGrow) {
  fill(10);
  EXPECT_TRUE(Child([&] {
                const rlim_t bytes = 2 * std::filesystem::file_size(file);
                const rlimit limit{bytes, bytes};
                ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
                Record large = record_of(key_of(1001));
                large.trials.resize(20'000, large.trials[0]);
                Store store(options());
                store.save(large);
                EXPECT_THAT(recipes_in(store, large.key), ElementsAre("tile=8"));
                EXPECT_THAT(warnings, ElementsAre(HasSubstr("full")));
              }).succeeds());
  EXPECT_THAT(examine(file).damage, IsEmpty());
  EXPECT_THAT(examine(file).entries, SizeIs(10));
}

constexpr std::array kHeldLocks{"BEGIN EXCLUSIVE", "BEGIN IMMEDIATE", "BEGIN; SELECT * FROM keys"};

TEST_F(TroubleTest, AHeldLockHidesNoWinnerMakesNoCallWaitAndLosesNoResult) {
  for (const char* begin : kHeldLocks) {
    SCOPED_TRACE(begin);
    std::filesystem::remove(file);
    fill(1);
    // A call that waited its time would outlast the holder, and so find the file free.
    StoreOptions patient = options();
    patient.lock_wait = 100s;
    Store store(patient);
    {
      const Child holder = lock_holder(begin);
      EXPECT_THAT(recipes_in(store, key_of(1)), SizeIs(1));
      store.add_miss(key_of(2), "absent");
      store.add_miss(key_of(3), "absent");
      store.save_cubin("kernel", "code");
      const Claim claim = store.claim_key(key_of(2), {});
      store.save(record_of(key_of(2)));
      EXPECT_EQ(store.find(key_of(2)).records.at(0).file, kInMemory);
    }
    // With no further call.
    wait_until([&] { return examine(file).entries.size() == 3; });
    EXPECT_THAT(store.find(key_of(2)).records, ElementsAre(testing::Field(&Found::file, file)));
    Store later(options());
    EXPECT_EQ(later.find_cubin("kernel"), "code");
    EXPECT_TRUE(later.claim_key(key_of(2), {}).held());
    EXPECT_THAT(warnings, IsEmpty());  // a lock that soon ends is no trouble
    EXPECT_THAT(files_of(file), ElementsAre(file));
  }
}

TEST_F(TroubleTest, ALockThatLastsIsToldOf) {
  fill(1);
  const Child holder = lock_holder("BEGIN IMMEDIATE");
  StoreOptions impatient = options();
  impatient.lock_wait = 10ms;
  std::atomic<bool> is_told{false};
  impatient.warn = [&](const std::string& message) { is_told = message.find("locked") != std::string::npos; };
  Store store(impatient);
  store.add_miss(key_of(2), "absent");
  wait_until([&] { return is_told.load(); });
}

TEST_F(TroubleTest, AJobThatStoppedInMidWriteIsNotWaitedFor) {
  fill(1);
  const auto is_writing = shared_with_children<std::atomic<bool>>();
  const Child job([&] {
    Connection connection(file, SQLITE_OPEN_READWRITE);
    connection.run_script(
        "PRAGMA cache_size = 1; BEGIN; INSERT INTO cubins VALUES ('', 0, 0, zeroblob(1e6))");
    *is_writing = true;
    std::raise(SIGSTOP);
  });
  wait_until([&] { return is_writing->load(); });
  std::filesystem::last_write_time(file + "-journal", std::chrono::file_clock::now() - 1h);
  StoreOptions patient = options();
  patient.lock_wait = 100s;
  const std::string before = bytes_of(file);
  EXPECT_LT(seconds_for([&] { expect_to_carry_on(patient, "locked"); }), 30);
  EXPECT_TRUE(bytes_of(file) == before);
}

TEST_F(TroubleTest, ResultsOutliveAProcessThatExitsUnderALock) {
  fill(1);
  {
    const Child holder = lock_holder("BEGIN EXCLUSIVE");
    EXPECT_TRUE(Child([&] {
                  static auto& lasting = *new Store(options());
                  std::atexit([] { lasting.save(record_of(key_of(3))); });
                  lasting.save(record_of(key_of(2)));
                  std::exit(0);
                }).succeeds());
  }
  Store later(options());
  for (const int length : {1, 2, 3}) EXPECT_THAT(recipes_in(later, key_of(length)), SizeIs(1)) << length;
}

TEST_F(TroubleTest, OnlyItsOwnHostUndoesAKilledWritersTransaction) {
  StoreOptions per_machine = options();
  per_machine.layout = Layout::file_per_machine;
  per_machine.host = "killed";
  Store(per_machine).save(record_of(key_of(1)));
  Child([&] {
    Connection connection(machine_file(file, "killed"), SQLITE_OPEN_READWRITE);
    // So small a page cache makes the transaction reach the file before its commit.
    connection.run_script(
        "PRAGMA cache_size = 1; BEGIN; DELETE FROM keys; INSERT INTO cubins VALUES ('', 0, 0, "
        "zeroblob(1e6))");
    std::raise(SIGKILL);
  }).succeeds();

  Store other(options());
  EXPECT_THAT(recipes_in(other, key_of(1)), IsEmpty());
  Store restarted(per_machine);
  EXPECT_THAT(recipes_in(restarted, key_of(1)), SizeIs(1));
  EXPECT_THAT(recipes_in(other, key_of(1)), SizeIs(1));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("unfinished transaction")));
}

TEST_F(TroubleTest, ABadRowIsAMissForThatRowAloneUntilItIsTunedAgain) {
  fill(4);
  run_sql(file,
          "UPDATE winners SET time_ms = 'fast' WHERE sweep_id = 1; DELETE FROM winners WHERE sweep_id = 2;"
          "UPDATE sweeps SET budget_bytes = -1 WHERE id = 3");
  Store store(options());
  for (const int length : {1, 2, 3}) EXPECT_THAT(recipes_in(store, key_of(length)), IsEmpty());
  EXPECT_THAT(recipes_in(store, key_of(4)), SizeIs(1));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("time_ms")));
  for (const int length : {1, 2, 3}) store.save(record_of(key_of(length)));
  EXPECT_THAT(examine(file).damage, IsEmpty());
}

std::size_t salvaged_winners(const std::string& file) {
  std::size_t count = 0;
  for (const Entry& entry : salvage(file)) {
    for (const Record& record : entry.records) {
      EXPECT_EQ(record.winners, record_of(entry.key).winners);
      ++count;
    }
  }
  return count;
}

TEST_F(TroubleTest, SalvageSavesTheHeadOfATruncatedFile) {
  fill(1000);
  std::filesystem::resize_file(file, std::filesystem::file_size(file) * 3 / 4);
  const std::string before = bytes_of(file);
  EXPECT_GT(salvaged_winners(file), 500U);
  EXPECT_TRUE(bytes_of(file) == before);
}

TEST_F(TroubleTest, SalvageGoesOnBeyondALostPage) {
  fill(600);
  const std::string whole = bytes_of(file);
  // A table's root stays among the first pages, and without it none of the table can be found.
  constexpr std::size_t kFirstLeaf = 26;
  ASSERT_GT(whole.size() / kTestPageBytes, kFirstLeaf + 8);
  for (std::size_t page = kFirstLeaf; page < kFirstLeaf + 8; ++page) {
    write_bytes(file,
                std::string(whole).replace(page * kTestPageBytes, kTestPageBytes, kTestPageBytes, '\0'));
    EXPECT_THAT(examine(file).damage, testing::Not(IsEmpty())) << page;
    EXPECT_GT(salvaged_winners(file), 450U) << page;
  }
}

TEST_F(TroubleTest, NoDamageMakesTheStoreThrowOrForgetNewWinners) {
  fill(20);
  const std::string whole = bytes_of(file);
  std::mt19937 random(7);
  for (int round = 0; round < 40; ++round) {
    std::string damaged = whole;
    for (int i = 0; i < 60; ++i) damaged[random() % damaged.size()] = static_cast<char>(random());
    const std::string copy = file + std::to_string(round);
    write_bytes(copy, damaged);
    Store store(options_for(copy));
    for (int length = 1; length <= 20; ++length) store.find(key_of(length), Trials::load);
    store.save(record_of(key_of(1001)));
    EXPECT_THAT(recipes_in(store, key_of(1001)), ElementsAre("tile=8")) << round;
  }
}

}  // namespace
}  // namespace fftune::detail::cache
