#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

#include "cache/embedded.hpp"
#include "cache/export_format.hpp"
#include "cache/fields.hpp"
#include "cache/harness.hpp"
#include "cache/merge.hpp"
#include "cache/shipped.hpp"
#include "fftune/problem.hpp"
#include "fftune/recipe.hpp"

namespace fftune::detail::cache {
namespace {

/// Values of every size, and text of any bytes.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t end) { return random_() % end; }
  std::string one_of(const std::vector<std::string>& choices) { return choices[below(choices.size())]; }

  void fill(std::int64_t& value) { value = static_cast<std::int64_t>(random_() >> (1 + below(63))); }
  void fill(bool& value) { value = below(2) == 0; }
  void fill(Status& value) { value = static_cast<Status>(below(6)); }
  void fill(double& value) {
    value = std::bit_cast<double>(random_() >> 1);
    if (!std::isfinite(value) || below(2) == 0) value = static_cast<double>(below(1000)) / 8;
  }
  void fill(std::string& text) {
    for (std::size_t n = below(5); n > 0; --n) {
      text += below(4) == 0 ? std::string(1, static_cast<char>(random_()))
                            : one_of({"a", "12", "'", "\"", "\\", "\n", "×", "<b>", "; --"});
    }
  }

  template <class Row>
  Row row() {
    Row made;
    for_each_field(made, [&](const char*, auto& value) { fill(value); });
    return made;
  }

  template <class Row>
  std::vector<Row> rows(std::size_t least) {
    std::vector<Row> made(least + below(3));
    for (Row& item : made) item = row<Row>();
    return made;
  }

  Entry entry() {
    Key key = row<Key>();
    key.problem += "p";
    key.device = row<Device>();
    return entry_for(key);
  }

  Entry entry_for(const Key& key) {
    Entry made{key, rows<Record>(1), {}, rows<Fault>(0), {}, {}, rows<AdvisorTiming>(0)};
    for (Record& record : made.records) {
      record.key = key;
      record.winners = rows<Winner>(1);
      record.trials = rows<Trial>(0);
      if (!record.trials.empty()) record.trial_count = std::ssize(record.trials);
    }
    if (below(2) == 0) made.pin = row<Pin>();
    if (below(2) == 0) made.miss = row<Miss>();
    if (below(2) == 0) made.usage = row<Usage>();
    Entry ordered;
    ordered.key = key;
    return join(ordered, made);
  }

  std::string problem_words() {
    std::string shape = std::to_string(1 + below(300));
    for (std::size_t n = below(3); n > 0; --n)
      shape += one_of({"x", "X", "×"}) + std::to_string(1 + below(300));
    std::vector<std::string> words{shape,
                                   one_of({"", "c2c", "R2C", "c2r", "inverse", "conv", "corr r2c"}),
                                   one_of({"", "f32", "F64"}),
                                   one_of({"", "batch=" + std::to_string(1 + below(5000))}),
                                   one_of({"", "", "axes=0", "axes=-1", "axes=0,1"}),
                                   one_of({"", "inplace", "outofplace", "overwrite"}),
                                   one_of({"", "", "norm=ortho", "norm=backward", "norm=forward"}),
                                   one_of({"", "", "", "istrides=1000,2", "ostrides=400000,1000,1"}),
                                   one_of({"", "data=pinned", "in=pageable", "out=pinned"})};
    std::ranges::shuffle(words, random_);
    std::string text;
    for (const std::string& word : words) text += word + " ";
    return text;
  }

 private:
  std::mt19937_64 random_;
};

auto meaning_of(const Problem& problem) {
  return std::tuple(problem.text(), problem.shape, problem.kind, problem.operation, problem.precision,
                    problem.batch, problem.inplace, problem.in, problem.out, problem.input_bytes(),
                    problem.output_bytes());
}

TEST(RoundTrip, ProblemsSurviveTheirText) {
  Generator generator(1);
  int valid = 0;
  for (int i = 0; i < 2000; ++i) {
    const std::string words = generator.problem_words();
    Problem problem;
    try {
      problem = Problem::parse(words);
    } catch (const InputError&) {
      continue;
    }
    ++valid;
    ASSERT_EQ(meaning_of(Problem::parse(problem.text())), meaning_of(problem)) << words;
  }
  EXPECT_GT(valid, 500);
}

TEST(RoundTrip, RecipesSurviveTheirText) {
  Generator generator(2);
  for (int i = 0; i < 500; ++i) {
    Recipe recipe;
    for (std::size_t n = generator.below(6); n > 0; --n) {
      std::int64_t value = 0;
      generator.fill(value);
      recipe.set(generator.one_of({"tile", "streams", "rows.ept", "größe"}),
                 generator.below(2) == 0 ? value : -value);
      recipe.set(generator.one_of({"strategy", "radices"}), generator.one_of({"cufft", "8,4,2", "'", "007"}));
    }
    ASSERT_EQ(Recipe::parse(recipe.text()).entries(), recipe.entries()) << recipe.text();
  }
}

TEST(RoundTrip, EntriesSurviveAnExportAndADatabase) {
  Generator generator(3);
  Database(kInMemory, Access::write).write([&](Rows& rows) {
    for (int i = 0; i < 200; ++i) {
      const Entry entry = generator.entry();
      const std::string line = export_line(entry);
      ASSERT_EQ(line.find('\n'), std::string::npos);
      ASSERT_TRUE(parse_export_line(line) == entry) << line;
      rows.replace(entry);
      ASSERT_EQ(export_line(rows.entry(entry.key, Trials::load)), line);
    }
  });
}

TEST(Join, IsIdempotentAndAssociative) {
  Generator generator(4);
  for (int i = 0; i < 300; ++i) {
    const Entry a = generator.entry();
    const Entry b = generator.entry_for(a.key);
    const Entry c = generator.entry_for(a.key);
    ASSERT_TRUE(join(join(a, b), b) == join(a, b)) << i;
    ASSERT_TRUE(join(join(a, b), c) == join(a, join(b, c))) << i;
  }
}

TEST(Join, PrefersQuietThenThoroughThenNewer) {
  std::vector<Record> rising(5, record_of(key_of(8)));
  const std::vector<std::tuple<bool, bool, double, std::int64_t>> traits{{true, true, 60, 9},
                                                                         {false, false, 10, 8},
                                                                         {false, false, 60, 7},
                                                                         {false, true, 10, 5},
                                                                         {false, true, 1, 6}};
  for (std::size_t i = 0; i < rising.size(); ++i) {
    std::tie(rising[i].provisional, rising[i].complete, rising[i].time_limit_s, rising[i].tuned_at) =
        traits[i];
    EXPECT_FALSE(displaces(rising[i], rising[i]));
    for (std::size_t j = 0; j < i; ++j)
      EXPECT_TRUE(displaces(rising[i], rising[j]) && !displaces(rising[j], rising[i])) << i << j;
  }
}

std::string fixture(std::int64_t version, const char* ending) {
  return bytes_of(FFTUNE_CACHE_FIXTURES "/v" + std::to_string(version) + ending);
}

std::string export_of(Database database) {
  std::string text;
  database.read([&](Rows& rows) {
    rows.for_each_key([&](const Key& key) { text += export_line(rows.entry(key, Trials::load)) + "\n"; });
  });
  return text;
}

std::vector<std::string> schema_of(Database database) {
  std::vector<std::string> statements;
  database.read([&](Rows& rows) {
    Statement query(rows.sql(), "SELECT sql FROM sqlite_master WHERE sql NOT NULL ORDER BY name");
    while (query.step()) statements.push_back(query.text());
  });
  return statements;
}

using FixtureTest = CacheTest;

TEST_F(FixtureTest, EachSchemaVersionOpensWhole) {
  for (std::int64_t version = 1; version <= schema_version(); ++version) {
    SCOPED_TRACE(version);
    std::string expected;
    std::istringstream lines(fixture(version, ".jsonl"));
    for (std::string line; std::getline(lines, line);)
      expected += export_line(parse_export_line(line)) + "\n";
    ASSERT_NE(expected, "");
    const std::string copy = file + std::to_string(version);
    run_sql(copy, fixture(version, ".sql"));
    const std::string before = bytes_of(copy);

    EXPECT_EQ(export_of({copy, Access::inspect}), expected);
    EXPECT_THAT(examine(copy).damage, IsEmpty());
    EXPECT_TRUE(bytes_of(copy) == before);
    EXPECT_EQ(export_of({copy, Access::write}), expected);
    EXPECT_EQ(Store(options_for(copy)).find_cubin("kernel"), "code");
    // Fails if a released migration is edited.
    EXPECT_EQ(schema_of({copy, Access::write}), schema_of({kInMemory, Access::write}));
  }
}

std::string shipped_line(const Key& key, const std::string& recipe) {
  Entry entry;
  entry.key = key;
  entry.records = {record_of(key, recipe)};
  entry.records[0].trials.push_back({recipe + " streams=2", Status::finalist, "", 2, 0, 9, 0});
  entry.records[0].trials.push_back({"tile=999", Status::screened, "", 9, 0, 1, 0});
  return export_line(for_shipping(entry).value()) + "\n";
}

TEST(Shipped, GivesWinnersAndFinalistsOfTheFamilyNearestFirst) {
  Key other_model = key_of(8, 100);
  other_model.device.model = "Other GPU";
  Key other_arch = key_of(8, 100);
  other_arch.device.arch = "sm_80";
  const std::string text = shipped_line(other_model, "tile=3") + shipped_line(key_of(8, 1), "tile=2") +
                           shipped_line(key_of(8, 90), "tile=1") + shipped_line(other_arch, "tile=4") +
                           shipped_line(key_of(80, 100), "tile=5");
  shipped_texts().emplace_back(text);
  const std::vector<std::string> recipes = shipped_recipes(key_of(8, 100));
  shipped_texts().pop_back();
  EXPECT_THAT(recipes, ElementsAre("tile=1", "tile=1 streams=2", "tile=2", "tile=2 streams=2", "tile=3",
                                   "tile=3 streams=2"));
}

TEST(Shipped, EveryLineInTheLibraryIsCanonicalAndFound) {
  int count = 0;
  for (const std::string_view text : shipped_exports()) {
    std::istringstream lines{std::string(text)};
    for (std::string line; std::getline(lines, line);) {
      const Entry entry = parse_export_line(line);
      ++count;
      EXPECT_EQ(Problem::parse(entry.key.problem).text(), entry.key.problem);
      EXPECT_EQ(entry.records.at(0).origin, "shipped");
      EXPECT_THAT(shipped_recipes(entry.key), testing::Contains(entry.records[0].winners[0].recipe));
    }
  }
  if (count == 0) GTEST_SKIP() << "no winners are shipped";
}

}  // namespace
}  // namespace fftune::detail::cache
