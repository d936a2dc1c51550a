#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <ctime>
#include <fstream>
#include <map>
#include <span>

#include "cache_commands/html.hpp"
#include "cache_commands/selection.hpp"
#include "cache_commands/text.hpp"
#include "cache_commands/versions.hpp"
#include "npy/mapping.hpp"
#include "results.hpp"

namespace fftune::cli::inspect {
namespace {

constexpr std::string_view kReportStyle =
#include "report_css.inc"
    ;

// For each device, so that the page of a large cache still opens.
constexpr std::size_t kMostTableRows = 1000;
constexpr std::size_t kMostCharted = 100;

/// 0 if the baseline was not measured.
double gain_of(const cache::Record& record) {
  const double gain = record.baseline_ms / record.winners.front().time_ms;
  return std::isfinite(gain) ? gain : 0;
}

struct DatedSweep : cache::Record {
  bool is_stale = false;
};

using DeviceSweeps = std::map<cache::Device, std::vector<DatedSweep>>;

/// The current sweep of each key and narrowing, the largest gain first.
DeviceSweeps reported_sweeps(CacheReader& reader, const KeyFilter& wanted) {
  const auto age = [](const DatedSweep& sweep) {
    return std::tuple(sweep.is_stale, sweep.provisional, -sweep.tuned_at);
  };
  DeviceSweeps devices;
  for (Listed& line : dated_summaries(reader, wanted)) {
    DatedSweep record{std::move(line.summary.record), line.is_stale};
    if (record.winners.empty()) continue;
    std::vector<DatedSweep>& sweeps = devices[record.key.device];
    if (sweeps.empty() || !is_same_key(sweeps.back().key, record.key) ||
        sweeps.back().narrowing != record.narrowing) {
      sweeps.push_back(std::move(record));
    } else if (age(record) < age(sweeps.back())) {
      sweeps.back() = std::move(record);
    }
  }
  for (auto& [device, sweeps] : devices) std::ranges::stable_sort(sweeps, std::greater(), gain_of);
  return devices;
}

void load_charted_trials(CacheReader& reader, DeviceSweeps& devices) {
  reader.read([&](cache::Rows& rows, const std::string&) {
    for (auto& [device, sweeps] : devices) {
      for (cache::Record& sweep : std::span(sweeps).first(std::min(sweeps.size(), kMostCharted))) {
        for (cache::Record& whole : rows.entry(sweep.key, cache::Trials::load).records) {
          const auto identity = [](const cache::Record& record) {
            return std::tie(record.narrowing, record.versions, record.tuned_at, record.winners.front());
          };
          if (identity(whole) == identity(sweep)) sweep = std::move(whole);
        }
      }
    }
  });
}

std::string sweep_title(const DatedSweep& sweep) {
  const std::string caveats = caveats_of(sweep, sweep.is_stale);
  return html_text(sweep.key.problem + (caveats.empty() ? "" : " (" + caveats + ")"));
}

std::string gains_summary(const std::vector<DatedSweep>& sweeps) {
  double log_sum = 0;
  int measured = 0;
  for (const cache::Record& sweep : sweeps) {
    if (gain_of(sweep) <= 0) continue;
    log_sum += std::log(gain_of(sweep));
    ++measured;
  }
  std::string text = counted(std::ssize(sweeps), "sweep") + ".";
  if (measured > 0)
    text += fmt::format(" Geometric mean of the gains: {:.2f}x.", std::exp(log_sum / measured));
  if (sweeps.size() > kMostTableRows)
    text += fmt::format(" The {} largest gains are listed.", kMostTableRows);
  if (sweeps.size() > kMostCharted)
    text += fmt::format(" The first {} have charts; --size and --kind select others.", kMostCharted);
  return "<p>" + text + "</p>\n";
}

std::string gain_row(const DatedSweep& sweep, double largest_gain, const std::string& anchor) {
  const cache::Winner& choice = sweep.winners.front();
  const std::string title = anchor.empty()
                                ? sweep_title(sweep)
                                : fmt::format(R"(<a href="#{}">{}</a>)", anchor, sweep_title(sweep));
  return fmt::format(
      R"(<tr><td class="words">{}</td><td>{}</td><td class="bar"><div style="width:{:.1f}%"></div></td>)"
      R"(<td>{}</td><td>{}</td><td>{}</td><td class="words"><code>{}</code></td></tr>)"
      "\n",
      title, gain_text(sweep.baseline_ms, choice.time_ms), 100 * gain_of(sweep) / largest_gain,
      time_text(choice.time_ms), time_text(sweep.baseline_ms), bytes_text(choice.workspace_bytes),
      html_text(choice.recipe));
}

std::string sweep_section(const DatedSweep& sweep, const std::string& anchor) {
  const std::string charts = heat_maps(sweep) + memory_chart(sweep);
  if (charts.empty()) return "";
  return fmt::format(
      R"(<section id="{}"><h3>{}</h3><p><code>{}</code> won among {} on {} UTC.</p><div class="charts">{}</div></section>)"
      "\n",
      anchor, sweep_title(sweep), html_text(sweep.winners.front().recipe),
      counted(sweep.trial_count, "trial"), date_text(sweep.tuned_at), charts);
}

std::string device_chapter(const std::vector<DatedSweep>& sweeps, int number) {
  std::string rows;
  std::string sections;
  for (std::size_t i = 0; i < std::min(sweeps.size(), kMostTableRows); ++i) {
    const std::string anchor = fmt::format("sweep-{}-{}", number, i + 1);
    const std::string section = sweep_section(sweeps[i], anchor);
    rows += gain_row(sweeps[i], std::max(gain_of(sweeps.front()), 1.0), section.empty() ? "" : anchor);
    sections += section;
  }
  return fmt::format(
      R"(<h2>{}</h2>{}<div class="scroll"><table class="gains"><tr><th class="words">problem</th><th>gain</th><th></th>)"
      R"(<th>time</th><th>baseline</th><th>workspace</th><th class="words">recipe</th></tr>{}</table></div>{})",
      html_text(device_text(sweeps.front().key.device)), gains_summary(sweeps), rows, sections);
}

std::string report_page(const std::string& cache_name, const DeviceSweeps& devices) {
  std::string chapters = devices.empty() ? "<p>There are no winners to show.</p>" : "";
  int number = 0;
  for (const auto& [device, sweeps] : devices) chapters += device_chapter(sweeps, ++number);
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>fftune report</title><style>{}</style></head>
<body><h1>fftune report</h1>
<p>{}, as of {} UTC. The gain is the baseline's time over the winner's. For an FFT the baseline is plain cuFFT, or FFTW on the host.</p>
{}</body></html>
)",
                     kReportStyle, html_text(cache_name), date_text(std::time(nullptr)), chapters);
}

/// `fftune cache report my.db` is an easy slip for `--cache my.db`.
void refuse_to_replace_data(const std::string& file) {
  char first = '<';
  std::ifstream(file).get(first);
  if (first != '<')
    throw InputError(file + " exists and is not an HTML page; to read a cache, give --cache FILE");
}

int run_report(const CommandLine& arguments) {
  const std::string file = arguments.words();
  if (!file.empty()) refuse_to_replace_data(file);
  const KeyFilter wanted = filter_from(arguments);
  CacheReader reader = CacheReader::with_sites(arguments);
  DeviceSweeps devices = reported_sweeps(reader, wanted);
  load_charted_trials(reader, devices);
  const std::string page = report_page(cache_path(arguments), devices);
  if (!file.empty()) {
    npy::PendingFile output(file, page.size());
    std::memcpy(output.data(), page.data(), page.size());
    output.commit();
  }
  if (arguments.json()) {
    JsonObject().add(file.empty() ? "html" : "file", file.empty() ? page : file).print();
  } else if (file.empty()) {
    std::fputs(page.c_str(), stdout);
  }
  return kDone;
}

}  // namespace

std::string html_text(std::string_view text) {
  std::string html;
  for (const char letter : printable(text)) {
    const bool is_markup = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    html += is_markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return html;
}

Command report_command() {
  return {.name = "report",
          .summary = "One HTML page of gains, heat maps, and time against memory",
          .operands = {"FILE", "Where to write the page (default: stdout)", 0, 1},
          .flags = with_filter_flags({}),
          .run = run_report};
}

}  // namespace fftune::cli::inspect
