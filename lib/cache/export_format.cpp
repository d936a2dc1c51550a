#include "cache/export_format.hpp"

#include <limits>
#include <nlohmann/json.hpp>

#include "cache/cold.hpp"
#include "cache/fields.hpp"
#include "cache/merge.hpp"
#include "cache/sql.hpp"

namespace fftune::detail::cache {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kFormatField = "fftune_export";
constexpr std::int64_t kFormatVersion = 1;
constexpr int kMaxDepth = 8;

/// JSON strings must be UTF-8, and a kernel's name need not be: other text becomes an array of bytes.
Json encode_value(const std::string& text) {
  Json json = text;
  try {
    if (std::ranges::any_of(text, [](unsigned char byte) { return byte >= 0x80; })) std::ignore = json.dump();
    return json;
  } catch (const Json::type_error&) {
    return std::vector<unsigned char>(text.begin(), text.end());
  }
}
Json encode_value(Status status) { return std::string(status_name(status)); }
Json encode_value(const auto& number) { return number; }

template <class Row>
Json encode(const Row& row) {
  Json json = Json::object();
  for_each_field(row, [&](const char* name, const auto& value) { json[name] = encode_value(value); });
  return json;
}

Json encode(const Record& record);

template <class Row>
void encode_member(Json& parent, const char* name, const std::vector<Row>& rows) {
  for (const Row& row : rows) parent[name].push_back(encode(row));
}

template <class Row>
void encode_member(Json& parent, const char* name, const std::optional<Row>& row) {
  if (row) parent[name] = encode(*row);
}

Json encode(const Record& record) {
  Json json = encode<Record>(record);
  encode_member(json, "winners", record.winners);
  encode_member(json, "trials", record.trials);
  return json;
}

void require(bool holds, const char* name, const char* expected) {
  if (!holds) throw BadRow(std::string(name) + " is not " + expected);
}

void decode_value(const Json& json, const char* name, std::string& text) {
  if (json.is_string()) {
    text = json.get<std::string>();
    return;
  }
  require(json.is_array(), name, "text");
  for (const Json& byte : json) {
    require(byte.is_number_unsigned() && byte.get<std::uint64_t>() <= 0xff, name, "text");
    text.push_back(static_cast<char>(byte.get<std::uint64_t>()));
  }
}

void decode_value(const Json& json, const char* name, std::int64_t& value) {
  constexpr std::uint64_t kMax = std::numeric_limits<std::int64_t>::max();
  // jq and JavaScript hold numbers as doubles, and write large integers back in that form.
  const double rounded = json.is_number_float() ? json.get<double>() : -1;
  if (rounded >= 0 && rounded <= 0x1p63 && rounded == std::floor(rounded)) {
    value = static_cast<std::int64_t>(std::min(static_cast<std::uint64_t>(rounded), kMax));
    return;
  }
  require(json.is_number_unsigned(), name, "a whole number of 0 or more");
  value = static_cast<std::int64_t>(std::min(json.get<std::uint64_t>(), kMax));
}

void decode_value(const Json& json, const char* name, double& value) {
  require(json.is_number(), name, "a number");
  value = checked(name, json.get<double>());
}

void decode_value(const Json& json, const char* name, bool& value) {
  require(json.is_boolean(), name, "true or false");
  value = json.get<bool>();
}

void decode_value(const Json& json, const char* name, Status& status) {
  require(json.is_string(), name, "text");
  status = parse_status(json.get<std::string>());
}

const Json& member(const Json& object, const char* name) {
  const auto found = object.find(name);
  if (found == object.end()) throw BadRow(std::string(name) + " is missing");
  return *found;
}

template <class Row>
void decode(const Json& json, Row& row) {
  for_each_field(row, [&](const char* name, auto& value) { decode_value(member(json, name), name, value); });
}

void decode(const Json& json, Record& record);

template <class Row>
void decode_member(const Json& parent, const char* name, std::vector<Row>& rows) {
  if (!parent.contains(name) || parent[name].is_null()) return;
  require(parent[name].is_array(), name, "an array");
  for (const Json& item : parent[name]) decode(item, rows.emplace_back());
}

template <class Row>
void decode_member(const Json& parent, const char* name, std::optional<Row>& row) {
  if (parent.contains(name) && !parent[name].is_null()) decode(parent[name], row.emplace());
}

void decode(const Json& json, Record& record) {
  decode<Record>(json, record);
  decode_member(json, "winners", record.winners);
  decode_member(json, "trials", record.trials);
  if (record.winners.empty()) throw BadRow("a sweep has no winners");
  if (!record.trials.empty()) record.trial_count = std::ssize(record.trials);
  drop_cold_times(record);
}

/// Calls visit(name, rows) on each list and optional row of an entry.
void for_each_part(auto& entry, auto visit) {
  visit("sweeps", entry.records);
  visit("pin", entry.pin);
  visit("faults", entry.faults);
  visit("miss", entry.miss);
  visit("usage", entry.usage);
  visit("measurements", entry.measurements);
}

Json parse_json(std::string_view line) {
  const auto limit_depth = [](int depth, Json::parse_event_t, Json&) {
    if (depth > kMaxDepth) throw BadRow("the JSON is nested too deeply");
    return true;
  };
  try {
    return Json::parse(line, limit_depth);
  } catch (const Json::parse_error& error) {
    const bool cut_short = error.byte > line.size();
    throw BadRow((cut_short ? "the JSON ends early" : "not JSON at byte " + std::to_string(error.byte)) +
                 "; an export is UTF-8 text with one whole object a line");
  } catch (const Json::exception&) {
    throw BadRow("a number is too large");
  }
}

void check_format(const Json& json) {
  if (!json.contains(kFormatField)) throw BadRow("not a line of 'fftune cache export'");
  std::int64_t version = 0;
  decode_value(json[kFormatField], kFormatField, version);
  if (version > kFormatVersion) {
    throw BadRow("export format " + std::to_string(version) +
                 " is from a newer fftune; this one reads up to " + std::to_string(kFormatVersion));
  }
}

}  // namespace

std::string export_line(const Entry& entry) {
  Json json = {{kFormatField, kFormatVersion}};
  json.update(encode(entry.key));
  json["device"] = encode(entry.key.device);
  for_each_part(entry, [&](const char* name, const auto& part) { encode_member(json, name, part); });
  return json.dump();
}

Entry parse_export_line(std::string_view line) {
  const Json json = parse_json(line);
  check_format(json);
  Entry read;
  decode(json, read.key);
  decode(member(json, "device"), read.key.device);
  if (read.key.problem.empty()) throw BadRow("problem is empty");
  for_each_part(read, [&](const char* name, auto& part) { decode_member(json, name, part); });
  for (Record& record : read.records) record.key = read.key;
  Entry ordered;
  ordered.key = read.key;
  return join(std::move(ordered), read);
}

}  // namespace fftune::detail::cache
