#include <sstream>

#include "cache/database.hpp"
#include "cache/export_format.hpp"
#include "cache/merge.hpp"
#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace fftune::detail::cache;
  using namespace fftune::fuzz;
  const auto entries = unless_refused([&] {
    std::vector<Entry> read;
    std::istringstream input{std::string(text_of(data, size))};
    for (std::string line; std::getline(input, line);) read.push_back(parse_export_line(line));
    return read;
  });
  if (!entries) return 0;
  static Database database(kInMemory, Access::write);
  database.write([&](Rows& rows) {
    for (const Entry& entry : *entries) {
      require(parse_export_line(export_line(entry)) == entry, "an entry survives an export");
      const Entry joined = join(rows.entry(entry.key, Trials::load), entry);
      require(join(joined, entry) == joined, "importing twice changes nothing");
      rows.replace(joined);
      require(export_line(rows.entry(entry.key, Trials::load)) == export_line(joined),
              "an entry survives the database");
    }
    rows.sql().run_script("DELETE FROM keys; DELETE FROM devices");
  });
  return 0;
}
