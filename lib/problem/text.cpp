#include "fftune/problem.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "fftune/error.hpp"
#include "graph/key.hpp"
#include "graph/sizes.hpp"
#include "problem/pipeline_words.hpp"
#include "problem/spelling.hpp"
#include "problem/text.hpp"

namespace fftune {
namespace {

using detail::assign;
using detail::Draft;
using detail::find_word;
using detail::in_quotes;
using detail::join_integers;
using detail::spell;
using detail::take_until;

// In the order of their enumerations.
constexpr std::array<std::string_view, 2> kPlacementWords{"outofplace", "inplace"};
constexpr std::array<std::string_view, 3> kLocationWords{"device", "pinned", "pageable"};

/// Applies a word that has no value, and names the field that it sets. Nothing if it is no such word.
std::optional<std::string_view> read_flag(Draft& draft, std::string_view word) {
  Problem& problem = draft.problem;
  if (assign(problem.kind, detail::kKindWords, word)) return "kind";
  if (assign(problem.operation, detail::kOperationWords, word)) return "operation";
  if (assign(problem.precision, detail::kPrecisionWords, word)) return "precision";
  if (assign(problem.direction, detail::kDirectionWords, word)) return "direction";
  if (assign(problem.inplace, kPlacementWords, word)) return "placement";
  if (word == "f16" || word == "bf16") {
    problem.precision = Precision::f32;
    draft.in.storage = draft.out.storage = detail::parse_array_type(word).storage;
    return "precision";
  }
  using Flag = std::tuple<std::string_view, bool*, std::string_view>;
  for (const auto& [name, flag, field] :
       {Flag{"overwrite", &problem.overwrite, "input"}, Flag{"real_output", &draft.out.is_real, "output"},
        Flag{"real_input", &draft.real_input, "numbers"},
        Flag{"complex_input", &draft.complex_input, "numbers"},
        Flag{"deterministic", &draft.deterministic, "sums"}}) {
    if (word != name) continue;
    *flag = true;
    return field;
  }
  return std::nullopt;
}

/// Applies words one by one, and refuses two that set the same thing differently.
class WordReader {
 public:
  explicit WordReader(Draft defaults) : draft_(std::move(defaults)) {}

  void read(std::string_view word) {
    if (word == "c64" || word == "c128") word = word == "c64" ? "f32" : "f64";
    const std::size_t equals = word.find('=');
    const std::string_view subject =
        equals == std::string_view::npos
            ? read_bare(word)
            : read_setting(word.substr(0, equals), word.substr(equals + 1), word);
    const auto [earlier, is_new] = said_.emplace(subject, word);
    if (!is_new && earlier->second != word) {
      throw InputError(in_quotes(word) + " contradicts " + in_quotes(earlier->second));
    }
  }

  Draft finish() {
    // A side's own word holds whether it comes before or after f16.
    for (const char* side : {"itype", "otype"}) {
      if (const auto word = said_.find(side); word != said_.end()) read(word->second);
    }
    if (const auto word = said_.find("reduce");
        word != said_.end() && word->second.find(':') == std::string_view::npos && !said_.contains("over"))
      throw InputError(in_quotes(word->second) +
                       " needs the members of a run, as in reduce=sum:15, or axes, as in over=0");
    const bool direction_is_fixed = detail::has_real_signal(problem_) && said_.contains("direction");
    if (direction_is_fixed && (problem_.direction == Direction::inverse) != (problem_.kind == Kind::c2r)) {
      throw InputError("r2c is always forward and c2r always inverse");
    }
    if (said_.contains("LAST")) {
      if (!said_.contains("axes")) problem_.axes = {-1};
      if (problem_.axes.size() > 1)
        throw InputError(
            "fft, rfft, dct and their like transform one axis; write fftn, rfftn or dctn for more");
    }
    for (int& axis : problem_.axes) {
      const auto rank = static_cast<int>(problem_.shape.size());
      if (axis < 0 && axis >= -rank) axis += rank;
    }
    detail::keep_transformed_axes(draft_);
    return draft_;
  }

 private:
  std::string_view read_bare(std::string_view word) {
    if (word == "LAST") return word;
    if (const auto field = read_flag(draft_, word)) return *field;
    if (word.find_first_of("-0123456789[(") != 0) throw unknown(word);
    problem_.shape = detail::parse_shape(word, word);
    if (const auto first = said_.find("shape"); first != said_.end()) {
      throw InputError(in_quotes(word) + " contradicts " + in_quotes(first->second) +
                       ": a problem has one shape; write 512x512 for two axes, or 512 batch=8 for a batch");
    }
    return "shape";
  }

  std::string_view read_setting(std::string_view name, std::string_view value, std::string_view word) {
    if (name == "batch") {
      problem_.batch = detail::parse_number(value, word);
    } else if (name == "axes") {
      problem_.axes.clear();
      for (const std::int64_t axis : detail::parse_numbers(value, word)) {
        if (!std::in_range<int>(axis)) throw InputError(in_quotes(word) + " is too large");
        problem_.axes.push_back(static_cast<int>(axis));
      }
    } else if (name == "istrides" || name == "ostrides") {
      (name == "istrides" ? problem_.istrides : problem_.ostrides) = detail::parse_numbers(value, word);
    } else if (name == "norm") {
      if (!assign(problem_.norm, detail::kNormWords, value)) {
        throw InputError(in_quotes(word) + ": norm is none, backward, ortho or forward");
      }
    } else if (name == "data" || name == "in" || name == "out") {
      read_location(name, value, word);
    } else if (!detail::read_pipeline_setting(draft_, name, value, word)) {
      throw unknown(word);
    }
    return name;
  }

  void read_location(std::string_view name, std::string_view value, std::string_view word) {
    const auto location = find_word<Location>(kLocationWords, value);
    if (!location) throw InputError(in_quotes(word) + ": data lives in device, pinned or pageable memory");
    if (name == "in" || (name == "data" && !said_.contains("in"))) problem_.in = *location;
    if (name == "out" || (name == "data" && !said_.contains("out"))) problem_.out = *location;
  }

  static InputError unknown(std::string_view word) {
    return InputError(
        "unknown word " + in_quotes(word) +
        "; a problem is a shape with any of c2c r2c c2r dct1 to dct4 dst1 to dst4 conv corr f32 f64 forward "
        "inverse inplace "
        "outofplace overwrite batch= axes= norm= istrides= ostrides= data= in= out=, and a pipeline adds " +
        detail::kPipelineWords);
  }

  Draft draft_;
  Problem& problem_ = draft_.problem;
  std::map<std::string_view, std::string_view> said_;
};

bool is_among(std::string_view words, std::string_view word) {
  while (!words.empty()) {
    if (take_until(words, " ") == word) return true;
  }
  return false;
}

std::string_view stem_of(std::string_view word) {
  return word.substr(0, word.find_last_not_of("0123456789") + 1);
}

constexpr std::string_view kTypeStems = "f fp float c complex int uint dct dst";

/// Whether a column speaks of a problem and of nothing else, in any spelling: `batch: 8`, `DCT-II`.
bool describes_a_problem(std::string_view column) {
  constexpr std::string_view kTelling =
      "batch batches batched batchsize howmany axes axis ortho orthonormal real i u bool inv fwd place "
      "pinned "
      "pageable istrides ostrides strides stride itype otype dtype reflect fftshift ifftshift dctii dctiii";
  // Alone, these may be labels.
  constexpr std::string_view kVague =
      "norm none data in out from to of pad shift both filter filters reduce sum max size type precision n x "
      "input output transform ii iii iv";
  std::string plain(column);
  std::ranges::replace_if(plain, [](unsigned char c) { return c > 'z' || std::isalnum(c) == 0; }, ' ');
  int telling = 0;
  int vague = 0;
  const std::vector<std::string> words = detail::words_in(plain);
  for (const std::string& word : words) {
    const std::string_view stem = stem_of(word);
    const bool is_word = word == "LAST" || detail::are_problem_words(word);
    if (is_among(kVague, stem)) {
      ++vague;
    } else if (is_among(kTelling, stem) || is_among(kTypeStems, stem) || (is_word && word.front() > '9')) {
      ++telling;
    } else if (!is_word) {
      return false;
    }
  }
  return telling > 0 || (vague > 0 && words.size() > 1);
}

/// Such as `1,024` or `8x8,`. But `1,5` and `0,25` are times with a decimal comma.
bool is_size_with_commas(std::string_view word) {
  const bool is_time = word.starts_with("0,") || word.find(',') + 2 == word.size();
  return !is_time && word.find_first_not_of("0123456789x,;'") == std::string_view::npos &&
         word.find_first_of("0123456789") != std::string_view::npos;
}

/// Whether a column of a list is meant as words of the problem, be they right or wrong.
bool is_meant_as_words(std::string_view column) {
  const std::vector<std::string> words = detail::words_in(column);
  if (words.empty() || detail::are_problem_words(column)) return true;
  const std::string& first = words.front();
  const std::string_view stem = stem_of(first);
  if (first.find('=') != std::string::npos || is_among(kTypeStems, stem)) return true;
  if (first == "only" && column.find('=') != std::string_view::npos) return true;
  if (describes_a_problem(column) || std::ranges::all_of(words, is_size_with_commas)) return true;
  return !stem.empty() && detail::are_problem_words(first);
}

std::string location_words(const Problem& problem) {
  if (problem.in == problem.out) {
    return problem.in == Location::device ? "" : " data=" + spell(kLocationWords, problem.in);
  }
  std::string words;
  if (problem.in != Location::device) words += " in=" + spell(kLocationWords, problem.in);
  if (problem.out != Location::device) words += " out=" + spell(kLocationWords, problem.out);
  return words;
}

}  // namespace

namespace detail {

Draft apply_words(Draft defaults, std::string_view text) {
  const std::vector<std::string> words = words_in(text);
  WordReader reader(std::move(defaults));
  for (const std::string& word : words) reader.read(word);
  return reader.finish();
}

OutputDraft parse_output(const Problem& problem, std::string_view text) {
  constexpr std::string_view kWords =
      "to= shift=out oroll= oshape= otype= ostrides= real_output reduce= over= matrix=";
  for (const std::string& word : words_in(text)) {
    if (is_among(kWords, word) || is_among(kWords, word.substr(0, word.find('=')) + "=")) continue;
    throw InputError(in_quotes(word) + " is no word of an output; those are " + std::string(kWords));
  }
  Draft draft{problem};
  draft.problem.ostrides.clear();
  draft = apply_words(draft, text);
  draft.out.strides = draft.problem.ostrides;
  return draft.out;
}

std::string_view word_for(Kind kind) { return kKindWords.at(static_cast<std::size_t>(kind)); }
std::string_view word_for(Precision precision) {
  return kPrecisionWords.at(static_cast<std::size_t>(precision));
}
std::string_view word_for(Location location) { return kLocationWords.at(static_cast<std::size_t>(location)); }

std::vector<std::string> kind_words() {
  std::vector<std::string> words(kKindWords.begin(), kKindWords.end());
  words.insert(words.end(), kOperationWords.begin() + 1, kOperationWords.end());
  return words;
}

bool is_problem_text(std::string_view text) {
  if (!find_word<Kind>(kKindWords, take_until(text, " "))) return false;
  std::string_view word = take_until(text, " ");
  if (find_word<Operation>(kOperationWords, word)) word = take_until(text, " ");
  return find_word<Precision>(kPrecisionWords, word) && !text.empty();
}

std::string_view shape_in(std::string_view text) {
  while (!text.empty()) {
    if (const std::string_view word = take_until(text, " "); word.find_first_of("0123456789") == 0)
      return word;
  }
  return {};
}

std::map<std::string, std::string> fields_of(std::string_view text) {
  std::map<std::string, std::string> fields = {
      {"operation", "transform"},  {"direction", "forward"}, {"batch", "1"},         {"axes", "all"},
      {"placement", "outofplace"}, {"norm", "none"},         {"input", "preserved"}, {"istrides", "packed"},
      {"ostrides", "packed"},      {"data", "device"}};
  while (!text.empty()) {
    const std::string word(take_until(text, " "));
    const std::size_t equals = word.find('=');
    if (equals != std::string::npos) {
      fields[word.substr(0, equals)] = word.substr(equals + 1);
    } else {
      Draft unused;
      fields[std::string(read_flag(unused, word).value_or("shape"))] = word;
    }
  }
  return fields;
}

bool are_problem_words(std::string_view text) {
  try {
    apply_words({}, text);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

std::string words_of_line(std::string_view line) {
  std::string unquoted(take_until(line, "#"));
  std::erase(unquoted, '"');  // a spreadsheet may put each cell in quotes
  line = unquoted;
  std::string words(take_until(line, "\t"));
  for (bool is_comment = false; !line.empty();) {
    const std::string_view column = take_until(line, "\t");
    is_comment = is_comment || !is_meant_as_words(column);
    // After a label, as in a profile, numbers are measurements.
    if (!is_comment || (are_problem_words(column) ? apply_words({}, column).problem.shape.empty()
                                                  : describes_a_problem(column)))
      words.append(" ").append(column);
  }
  return words;
}

Draft parse_draft(std::string_view text) {
  Draft draft = apply_words({}, text);
  outline(draft);
  return draft;
}

Description parse_description(std::string_view text) { return describe(apply_words({}, text)); }

void refuse_pipeline_words(const Description& problem, const std::string& advice) {
  if (const std::string more = pipeline_words(draft_of(problem)); !more.empty())
    throw InputError(in_quotes(more.substr(1)) + " makes it a pipeline; " + advice);
}

std::string family_text(const Description& problem, std::int64_t members) {
  Problem core = core_of(problem);
  core.batch = members;
  core.shape = transformed_shape(core);
  core.axes.clear();
  return core.text().append(kFamilyWord) + hash_without_sizes(problem);
}

std::string key_of(const Description& problem) {
  return problem.any_size ? family_text(problem, most_members(problem)) : problem.text();
}

std::string Description::text() const {
  const Draft draft = draft_of(*this);
  const Problem& p = draft.problem;
  std::string words = spell(kKindWords, p.kind);
  if (p.operation != Operation::transform) words += " " + spell(kOperationWords, p.operation);
  words += " " + spell(kPrecisionWords, p.precision) + " " + join_integers(p.shape, 'x');
  if (p.direction == Direction::inverse) words += " inverse";
  if (p.batch != 1) words += " batch=" + std::to_string(p.batch);
  if (!p.axes.empty()) words += " axes=" + join_integers(p.axes, ',');
  if (p.inplace) words += " inplace";
  if (p.norm != Norm::none) words += " norm=" + spell(kNormWords, p.norm);
  if (p.overwrite) words += " overwrite";
  if (!p.istrides.empty()) words += " istrides=" + join_integers(p.istrides, ',');
  if (!p.ostrides.empty()) words += " ostrides=" + join_integers(p.ostrides, ',');
  words += location_words(p) + pipeline_words(draft);
  words += unsaid_map(*this, Side::input, draft.in) + unsaid_map(*this, Side::output, draft.out);
  if (has_expressions(*this)) words += " expressions=" + hash_of(*this);
  if (any_size) words += " sizes=any";
  return whole.empty() ? words : words + " whole=" + join_integers(whole, 'x');
}

}  // namespace detail

Problem Problem::parse(std::string_view text) {
  const Draft draft = detail::apply_words({}, text);
  if (!draft.out.matrix.empty())
    throw InputError("matrix= makes it a pipeline; read it with Pipeline::parse");
  refuse_pipeline_words(outline(draft), "read it with Pipeline::parse");
  return draft.problem;
}

std::vector<Problem> Problem::parse_list(std::string_view text) {
  std::vector<Problem> problems;
  detail::for_each_line(text, [&](std::string_view line) {
    if (!line.starts_with('#')) problems.push_back(parse(detail::words_of_line(line)));
  });
  return problems;
}

std::string Problem::text() const { return detail::Description(*this).text(); }
std::size_t Problem::input_bytes() const { return detail::Description(*this).input_bytes(); }
std::size_t Problem::output_bytes() const { return detail::Description(*this).output_bytes(); }

}  // namespace fftune
