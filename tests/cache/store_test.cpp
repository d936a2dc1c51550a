#include <sys/stat.h>

#include <limits>

#include "cache/harness.hpp"
#include "cache/paths.hpp"

namespace fftune::detail::cache {
namespace {

using StoreTest = CacheTest;

TEST_F(StoreTest, AnotherStoreFindsEveryField) {
  Record record = record_of(key_of(8));
  record.trials.push_back({"tile=64", Status::memory, "needs 9 GB", 0, 0, 0, 9'000'000'000});
  record.origin = "node1";
  record.tuned_at = 1234;
  record.trial_count = 2;
  Store(options()).save(record);

  const Lookup lookup = Store(options()).find(record.key, Trials::load);
  ASSERT_THAT(lookup.records, SizeIs(1));
  EXPECT_EQ(lookup.records[0].record, record);
  EXPECT_EQ(lookup.records[0].file, file);
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(StoreTest, LookingUpCreatesNothing) {
  Store store(options_for(folder + "/new/tunecache.db"));
  EXPECT_THAT(store.find(key_of(8)).records, IsEmpty());
  EXPECT_FALSE(store.find_cubin("a"));
  EXPECT_TRUE(std::filesystem::is_empty(folder));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(StoreTest, EveryFieldOfTheDeviceIsInTheKey) {
  Store store(options());
  store.save(record_of(key_of(8)));
  std::vector<Key> others(5, key_of(8));
  others[0].device.model = "Other GPU";
  others[1].device.arch = "sm_80";
  others[2].device.units = 66;
  others[3].device.memory_mib = 40960;
  others[4].device.link = "pcie5x16";
  for (const Key& other : others) EXPECT_THAT(recipes_in(store, other), IsEmpty());
}

TEST_F(StoreTest, OtherBatchesComeNearestFirstAndNeverFromAnotherLength) {
  Store store(options());
  for (const Key& key : {key_of(8, 40), key_of(8, 100), key_of(8, 180), key_of(8, 1000), key_of(80, 100)})
    store.save(record_of(key));
  std::vector<std::int64_t> batches;
  for (const Found& found : store.find_other_batches(key_of(8, 100)))
    batches.push_back(found.record.key.batch);
  EXPECT_THAT(batches, ElementsAre(180, 40, 1000));
}

TEST_F(StoreTest, ListsWhatHasAWinnerUnlessThereIsTooMuch) {
  Store store(options());
  EXPECT_THAT(store.decided_problems(1).value(), IsEmpty());
  store.save(record_of(key_of(8, 40)));
  store.add_miss(key_of(9), "not tuned");
  EXPECT_EQ(store.decided_problems(1), (std::set{key_of(8, 40).problem, key_of(8, 40).family}));
  store.save(record_of(key_of(10)));
  EXPECT_EQ(store.decided_problems(1), std::nullopt);
}

TEST_F(StoreTest, NarrowingsAndVersionsAreKeptApart) {
  Store store(options());
  std::vector<Record> records(3, record_of(key_of(8)));
  records[1].narrowing = "tile=8";
  records[2].versions = "driver=13.1";
  for (const Record& record : records) store.save(record);
  EXPECT_THAT(store.find(key_of(8)).records, SizeIs(3));
}

TEST_F(StoreTest, ASmallerBudgetAddsToTheFasterWinner) {
  Store store(options());
  store.save(record_of(key_of(8), "tile=64", 1, 900));
  Record small = record_of(key_of(8), "tile=4", 3, 50);
  small.budget_bytes = 100;
  small.trials.push_back({"tile=64", Status::memory, "", 0, 0, 0, 900});
  store.save(small);

  EXPECT_THAT(recipes_in(store, key_of(8)), ElementsAre("tile=64", "tile=4"));
  const Record stored = store.find(key_of(8), Trials::load).records.at(0).record;
  ASSERT_THAT(stored.trials, SizeIs(2));
  EXPECT_EQ(stored.trials[0].time_ms, 1);
}

TEST_F(StoreTest, AProvisionalWinnerNeverDisplacesAQuietOne) {
  Store store(options());
  Record busy = record_of(key_of(8), "tile=1", 0.1);
  busy.provisional = true;
  store.save(busy);
  store.save(record_of(key_of(8), "tile=2"));
  busy.time_limit_s = 60;
  store.save(busy);
  EXPECT_THAT(recipes_in(store, key_of(8)), ElementsAre("tile=2"));
  EXPECT_EQ(store.find(key_of(8)).records.at(0).record.time_limit_s, record_of(key_of(8)).time_limit_s);
}

TEST_F(StoreTest, ATimeThatIsNotFiniteDoesNotSpoilTheRecord) {
  Record record = record_of(key_of(8));
  record.trials.push_back(
      {"tile=1", Status::failed, "", HUGE_VAL, std::numeric_limits<double>::quiet_NaN(), 0, -1});
  Store store(options());
  store.save(record);
  EXPECT_THAT(store.find(key_of(8), Trials::load).records.at(0).record.trials, SizeIs(2));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(StoreTest, OnlyAnUnrestrictedSweepAnswersAMiss) {
  Store store(options());
  store.add_miss(key_of(8), "absent");
  store.add_miss(key_of(8), "absent");
  Record record = record_of(key_of(8));
  record.narrowing = "tile=8";
  store.save(record);
  EXPECT_EQ(examine(file).entries.at(0).miss.value().count, 2);
  store.save(record_of(key_of(8)));
  EXPECT_FALSE(examine(file).entries.at(0).miss);
}

TEST_F(StoreTest, FaultsUsageAndMeasurementsOutliveTheStore) {
  for (int run = 0; run < 2; ++run) {
    Store store(options());
    store.add_fault(key_of(8), "tile=3", "v1");
    store.add_usage(key_of(8), 2.5);
    store.save_measurement(key_of(8), {"cufft", "v1", 4, 0, 30, 0, "", 0});
  }
  Store store(options());
  EXPECT_THAT(store.faults(key_of(8), "v1"), ElementsAre(Fault{"tile=3", "v1", 2}));
  EXPECT_THAT(store.faults(key_of(8), "v2"), IsEmpty());
  EXPECT_EQ(store.add_usage(key_of(8), 0), 5);
  EXPECT_EQ(store.find_measurement(key_of(8), "cufft", "v1").value().plan_ms, 30);
  EXPECT_FALSE(store.find_measurement(key_of(8), "cufft", "v2"));
}

TEST_F(StoreTest, ASiteCacheIsReadAfterOurOwnAndNeverWritten) {
  const std::string site = folder + "/site.db";
  Store(options_for(site)).save(record_of(key_of(8), "tile=1"));
  Store(options_for(site)).save_cubin("kernel", "code");
  const std::string before = bytes_of(site);
  StoreOptions with_site = options();
  with_site.site_paths = {site};
  Store store(with_site);

  EXPECT_EQ(store.find(key_of(8)).records.at(0).file, site);
  Record own = record_of(key_of(8), "tile=2");
  own.tuned_at = 1;
  store.save(own);
  EXPECT_THAT(recipes_in(store, key_of(8)), ElementsAre("tile=2"));
  EXPECT_FALSE(store.find_cubin("kernel"));
  EXPECT_EQ(bytes_of(site), before);
}

TEST_F(StoreTest, EachHostWritesItsOwnFileAndReadsTheOthers) {
  StoreOptions per_machine = options();
  per_machine.layout = Layout::file_per_machine;
  per_machine.host = "node1";
  Store first(per_machine);
  first.save(record_of(key_of(8)));
  const std::string before = bytes_of(first.path());
  per_machine.host = "node2";
  Store second(per_machine);
  second.save(record_of(key_of(16)));
  second.save(record_of(key_of(8), "tile=2"));

  EXPECT_THAT(files_of(file), ElementsAre(file + ".hosts/node1.db", file + ".hosts/node2.db"));
  EXPECT_EQ(bytes_of(first.path()), before);
  EXPECT_EQ(first.find(key_of(16)).records.at(0).record.origin, "node2");
  EXPECT_THAT(Store(options()).find(key_of(8)).records, SizeIs(2));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(StoreTest, FollowsAFileThatIsDeletedOrReplaced) {
  Store store(options());
  store.save(record_of(key_of(8)));
  Store(options_for(folder + "/other.db")).save(record_of(key_of(8), "tile=2"));
  std::filesystem::rename(folder + "/other.db", file);
  EXPECT_THAT(recipes_in(store, key_of(8)), ElementsAre("tile=2"));
  std::filesystem::remove(file);
  store.save(record_of(key_of(16)));
  EXPECT_THAT(examine(file).entries, SizeIs(1));
  EXPECT_THAT(warnings, IsEmpty());
}

TEST_F(StoreTest, TheLeastRecentlyUsedCubinsMakeRoom) {
  StoreOptions capped = options();
  capped.cubin_cap_bytes = 300'000;
  Store store(capped);
  const std::string code(100'000, '\0');
  for (const char* name : {"a", "b", "c"}) store.save_cubin(name, code);
  run_sql(file, "UPDATE cubins SET used_at = used_at - 200000");
  const auto full_size = std::filesystem::file_size(file);

  EXPECT_EQ(store.find_cubin("a"), code);
  store.save_cubin("d", code);
  store.save_cubin("too large", std::string(300'001, 'x'));
  for (const char* name : {"a", "c", "d"}) EXPECT_TRUE(store.find_cubin(name)) << name;
  for (const char* name : {"b", "too large"}) EXPECT_FALSE(store.find_cubin(name)) << name;
  EXPECT_EQ(std::filesystem::file_size(file), full_size);
}

TEST_F(StoreTest, CubinsAreRefusedWhenDamagedOrWhenOthersCanWriteTheFile) {
  Store store(options());
  store.save_cubin("sound", "code");
  store.save_cubin("damaged", "code");
  run_sql(file, "UPDATE cubins SET code = CAST('coda' AS BLOB) WHERE name = 'damaged'");
  EXPECT_FALSE(store.find_cubin("damaged"));
  EXPECT_THAT(examine(file).damage, ElementsAre(HasSubstr("checksum")));
  EXPECT_TRUE(store.find_cubin("sound"));
  ASSERT_EQ(chmod(file.c_str(), 0664), 0);
  EXPECT_FALSE(store.find_cubin("sound"));
}

TEST_F(StoreTest, AClaimEndsWithItsObjectOrItsLifetime) {
  Store store(options());
  ClaimTerms terms;
  {
    const Claim first = store.claim_key(key_of(8), terms);
    EXPECT_TRUE(first.held());
    EXPECT_FALSE(store.claim_key(key_of(8), terms).held());
    EXPECT_TRUE(store.claim_key(key_of(16), terms).held());
  }
  terms.lifetime = 100ms;
  const Claim brief = store.claim_key(key_of(8), terms);
  EXPECT_TRUE(brief.held());
  terms.max_wait = 30s;
  EXPECT_TRUE(store.claim_key(key_of(8), terms).held());
}

// The handler is registered first, so it runs after any static that the store's first use creates is gone.
TEST_F(StoreTest, WorksInAnExitHandler) {
  static Store* store = nullptr;
  const auto use_and_exit = [&] {
    std::atexit([] { store->add_usage(key_of(8), 2); });
    store = new Store(options());
    store->save(record_of(key_of(8)));
    store->add_usage(key_of(8), 1);
    std::exit(0);
  };
  EXPECT_EXIT(use_and_exit(), testing::ExitedWithCode(0), "");
  EXPECT_EQ(Store(options()).add_usage(key_of(8), 0), 3);
}

TEST_F(StoreTest, ThreadsShareOneStore) {
  Store store(options());
  {
    std::vector<std::jthread> threads;
    for (std::int64_t length = 1; length <= 8; ++length) {
      threads.emplace_back([&store, length] {
        store.save(record_of(key_of(length)));
        store.add_usage(key_of(1), 1);
      });
    }
  }
  EXPECT_THAT(examine(file).entries, SizeIs(8));
  EXPECT_EQ(store.add_usage(key_of(1), 0), 8);
}

using MissesTest = CacheTest;

TEST_F(MissesTest, LookupsDoNotGoThroughThem) {
  Database(file, Access::write).write([](Rows& rows) {
    for (std::int64_t batch = 1; batch <= 3000; ++batch) {
      rows.put(key_of(8, batch), Miss{"absent", 1, 1});
      if (batch % 1000 == 500) rows.put(record_of(key_of(8, batch)));
      if (batch % 1000 == 700) rows.put(record_of(key_of(9, batch)));
    }
  });
  // Steps of SQLite's machine are counted, since a time would depend on the load.
  static int hundreds = 0;
  const auto count_steps = +[](sqlite3* database) {
    sqlite3_progress_handler(database, 100, [](void*) { return ++hundreds, 0; }, nullptr);
    return SQLITE_OK;
  };
  sqlite3_auto_extension(reinterpret_cast<void (*)()>(count_steps));
  Store store(options());
  store.find(key_of(8));
  sqlite3_reset_auto_extension();
  hundreds = 0;
  EXPECT_THAT(store.find_other_batches(key_of(8, 3001)), SizeIs(3));
  EXPECT_THAT(store.decided_problems(100).value(), SizeIs(8));
  EXPECT_GT(hundreds, 0);
  EXPECT_LT(hundreds, 30);
}

TEST_F(MissesTest, MemoryKeepsOnlyTheLatest) {
  Store store(options_for(kInMemory));
  store.save(record_of(key_of(1)));
  for (std::int64_t length = 1; length <= 1500; ++length) store.add_usage(key_of(length), 1);
  EXPECT_EQ(store.add_usage(key_of(2), 0), 0);
  EXPECT_EQ(store.add_usage(key_of(1000), 0), 1);
  EXPECT_THAT(recipes_in(store, key_of(1)), SizeIs(1));
}

}  // namespace
}  // namespace fftune::detail::cache
