#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <cstddef>

#include "cache/harness.hpp"

namespace fftune::detail::cache {
namespace {

/// From now on, every lock of this process fails as on a mount that has none.
bool refuse_locks(int error) {
  constexpr std::uint32_t kCommand = offsetof(seccomp_data, args) + sizeof(std::uint64_t);
  std::array<sock_filter, 7> rules{
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fcntl, 0, 4), BPF_STMT(BPF_LD | BPF_W | BPF_ABS, kCommand),
       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, F_OFD_SETLK, 1, 0),
       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, F_OFD_GETLK, 0, 1),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | static_cast<std::uint32_t>(error)),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{rules.size(), rules.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

class LockTest : public CacheTest {
 protected:
  LockTest() { fill(1); }

  bool another_process_can(const char* sql) {
    const auto code = shared_with_children<std::atomic<int>>();
    EXPECT_TRUE(Child([&] { *code = PlainSqlite(file).run(sql); }).succeeds());
    return *code == SQLITE_OK;
  }

  /// Adds to a count that only mutual exclusion keeps right.
  void count_up() {
    wait_until([&] {
      try {
        add_one();
        return true;
      } catch (const FileError& error) {
        EXPECT_EQ(error.trouble(), Trouble::locked) << error.what();
        return false;
      }
    });
  }
  void add_one() {
    Database(file, Access::write, 1s).write([](Rows& rows) {
      const std::int64_t count = rows.entry(key_of(1), Trials::omit).miss.value_or(Miss{}).count;
      rows.put(key_of(1), Miss{"counted", count + 1, 0});
    });
  }
  std::int64_t counted() { return examine(file).entries.at(0).miss.value_or(Miss{}).count; }
};

TEST_F(LockTest, OursOutlastAnyOtherUseOfTheFileInTheProcess) {
  Connection ours(file, SQLITE_OPEN_READWRITE);
  ours.run_script("BEGIN IMMEDIATE");
  bytes_of(file);
  std::filesystem::copy_file(file, file + ".copy");
  EXPECT_EQ(PlainSqlite(file).run("SELECT * FROM keys"), SQLITE_OK);
  EXPECT_EQ(PlainSqlite(file).run("BEGIN IMMEDIATE"), SQLITE_BUSY);
  EXPECT_FALSE(another_process_can("BEGIN IMMEDIATE"));
  ours.run_script("COMMIT; BEGIN EXCLUSIVE");
  bytes_of(file);
  EXPECT_FALSE(another_process_can("SELECT * FROM keys"));
  ours.run_script("COMMIT; BEGIN; SELECT * FROM keys");
  bytes_of(file);
  EXPECT_FALSE(another_process_can("DELETE FROM keys"));
  ours.run_script("COMMIT");
  EXPECT_TRUE(another_process_can("DELETE FROM keys"));
}

TEST_F(LockTest, ThoseOfTheProgramsOwnSqliteBindUsAndOutlastOurUse) {
  const auto open_files = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  const auto before = open_files();
  for (const char* hold : {"BEGIN IMMEDIATE", "BEGIN; SELECT * FROM keys"}) {
    PlainSqlite theirs(file);
    ASSERT_EQ(theirs.run(hold), SQLITE_OK);
    for (int i = 0; i < 20; ++i) EXPECT_THROW(run_sql(file, "DELETE FROM keys"), FileError);
    EXPECT_LE(open_files(), before + 2);
    EXPECT_FALSE(another_process_can("DELETE FROM keys"));
  }
  run_sql(file, "DELETE FROM keys");
  EXPECT_LE(open_files(), before);
  EXPECT_STREQ(sqlite3_vfs_find(nullptr)->zName, "unix");
}

TEST_F(LockTest, AForkedChildDoesNotKeepThoseOfItsKilledParent) {
  const auto grandchild = shared_with_children<std::atomic<pid_t>>();
  Child([&] {
    Connection connection(file, SQLITE_OPEN_READWRITE);
    const Child worker([&] {
      *grandchild = getpid();
      std::this_thread::sleep_for(30s);
    });
    wait_until([&] { return *grandchild != 0; });
    connection.run_script("BEGIN EXCLUSIVE");
    std::raise(SIGKILL);
  }).succeeds();
  EXPECT_TRUE(another_process_can("BEGIN EXCLUSIVE"));
  ASSERT_GT(*grandchild, 0);
  kill(*grandchild, SIGKILL);
}

TEST_F(LockTest, APeekingReaderSeesNoPartOfACommit) {
  fill(300);
  PlainSqlite writer(file);
  Connection reader(file, SQLITE_OPEN_READWRITE, true);
  ASSERT_EQ(writer.run("BEGIN EXCLUSIVE; DELETE FROM trials"), SQLITE_OK);
  reader.run_script("BEGIN");
  EXPECT_EQ(reader.scalar("SELECT count(*) FROM keys"), 300);
  EXPECT_THROW(reader.run_script("DELETE FROM keys"), FileError);
  ASSERT_EQ(writer.run("COMMIT"), SQLITE_OK);
  EXPECT_THROW(reader.scalar("SELECT count(*) FROM trials"), FileError);

  // So small a page cache makes the transaction reach the file before its commit.
  ASSERT_EQ(writer.run("PRAGMA cache_size = 1; BEGIN; INSERT INTO cubins VALUES ('', 0, 0, zeroblob(1e6))"),
            SQLITE_OK);
  EXPECT_THROW(Connection(file, SQLITE_OPEN_READWRITE, true).scalar("SELECT count(*) FROM keys"), FileError);
}

TEST_F(LockTest, ACacheThatWasGivenAWriteAheadLogStillWorks) {
  ASSERT_EQ(PlainSqlite(file).run("PRAGMA journal_mode = WAL"), SQLITE_OK);
  count_up();
  EXPECT_EQ(counted(), 1);
}

TEST_F(LockTest, ARunStoresItsResultsOnAFilesystemWithoutLocks) {
  if (!Child([] { ASSERT_TRUE(refuse_locks(ENOSYS)); }).succeeds()) GTEST_SKIP() << "needs seccomp";
  for (const int error : {ENOSYS, ENOLCK}) {
    const std::string fresh = file + std::to_string(error);
    EXPECT_TRUE(Child([&] {
                  refuse_locks(error);
                  Store(options_for(fresh)).save(record_of(key_of(2)));
                  EXPECT_EQ(Store(options_for(fresh)).find(key_of(2)).records.at(0).file, fresh);
                  EXPECT_THAT(warnings, IsEmpty());
                }).succeeds());
  }
}

TEST_F(LockTest, ProcessesWithAndWithoutLocksExcludeEachOther) {
  if (!Child([] { ASSERT_TRUE(refuse_locks(ENOSYS)); }).succeeds()) GTEST_SKIP() << "needs seccomp";
  const auto one_without_locks_can = [&](const char* sql) {
    const auto can = shared_with_children<std::atomic<bool>>();
    Child([&] {
      refuse_locks(ENOLCK);
      try {
        run_sql(file, sql);
        *can = true;
      } catch (const FileError&) {
        return;
      }
    }).succeeds();
    return can->load();
  };
  Connection ours(file, SQLITE_OPEN_READWRITE);
  ours.run_script("BEGIN IMMEDIATE");
  EXPECT_FALSE(one_without_locks_can("DELETE FROM trials"));
  ours.run_script("COMMIT; BEGIN; SELECT * FROM keys");
  EXPECT_TRUE(one_without_locks_can("DELETE FROM trials"));
  EXPECT_THROW(ours.run_script("DELETE FROM keys"), FileError);
  ours.run_script("ROLLBACK");

  const auto is_writing = shared_with_children<std::atomic<bool>>();
  const Child writer([&] {
    refuse_locks(ENOLCK);
    Connection theirs(file, SQLITE_OPEN_READWRITE);
    theirs.run_script("PRAGMA cache_size = 1; BEGIN; INSERT INTO cubins VALUES ('', 0, 0, zeroblob(1e6))");
    *is_writing = true;
    pause();
  });
  wait_until([&] { return is_writing->load(); });
  EXPECT_THROW(ours.run_script("SELECT * FROM keys"), FileError);
  EXPECT_TRUE(std::filesystem::exists(file + "-journal"));
}

TEST_F(LockTest, TheLinkOfAWriterThatWasKilledInAnotherContainerHoldsNoOneUp) {
  std::filesystem::create_symlink("+1 1 elsewhere", file + ".lock");
  add_one();
  EXPECT_EQ(counted(), 1);
}

TEST_F(LockTest, WritersTakeTurnsWhereOnlySomeHaveLocks) {
  if (!Child([] { ASSERT_TRUE(refuse_locks(ENOSYS)); }).succeeds()) GTEST_SKIP() << "needs seccomp";
  Child([&] {
    refuse_locks(ENOLCK);
    Connection connection(file, SQLITE_OPEN_READWRITE);
    connection.run_script(
        "PRAGMA cache_size = 1; BEGIN; DELETE FROM keys; INSERT INTO cubins VALUES ('', 0, 0, "
        "zeroblob(1e6))");
    std::raise(SIGKILL);
  }).succeeds();
  ASSERT_TRUE(std::filesystem::is_symlink(file + ".lock"));
  std::vector<Child> writers;
  for (const int error : {ENOSYS, 0, ENOLCK, 0}) {
    writers.emplace_back([&] {
      if (error != 0) refuse_locks(error);
      for (int i = 0; i < 10; ++i) count_up();
    });
  }
  for (Child& writer : writers) EXPECT_TRUE(writer.succeeds());
  EXPECT_THAT(examine(file).damage, IsEmpty());
  EXPECT_THAT(examine(file).entries.at(0).records, SizeIs(1));
  EXPECT_EQ(counted(), 40);
  EXPECT_FALSE(std::filesystem::is_symlink(file + ".lock"));
}

}  // namespace
}  // namespace fftune::detail::cache
