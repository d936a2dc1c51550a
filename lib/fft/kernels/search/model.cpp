#include "fft/kernels/search/model.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "fft/kernels/lower/epilogue.hpp"
#include "graph/layout.hpp"

namespace fftune::passes {
namespace {

using detail::DeviceLimits;
using kernels::ceil_div;
using kernels::kNoTable;

constexpr int kMaxRegisters = 255;

// Fitted to some 750 kernels timed on an H200, whose SMs are an H100's, with the memory rate scaled to the
// H100's. Memory and arithmetic are scaled to the device's own rates; CUDA reports none of the others. How
// well they rank variants on other GPUs has not been measured.
// Rates, per SM and clock.
constexpr double kMemoryBytes = 13.4;
constexpr double kLoneBlockBytes = 66.2;
constexpr double kClusterBytes = 15.8;
constexpr double kIssuedWarps = 4.25;
constexpr double kCacheBytes = 211;
// Times, in clocks.
constexpr double kMemoryLatency = 770;
constexpr double kBarrier = 83.4;
constexpr double kClusterBarrier = 2250;
constexpr double kLineRequest = 3.27;
constexpr double kDependentIssue = 2.59;
// What else slows a kernel.
constexpr double kRunOverheadBytes = 15.1;
constexpr double kCachedInstructions = 2060;
constexpr double kCodePenalty = 0.155;
constexpr double kSpareRegisters = 18.9;
constexpr double kSpillPenalty = 0.019;
constexpr double kClusterPenalty = 0.0181;
constexpr int kAmpleWarps = 24;
constexpr double kFewWarpsPenalty = 0.002;
constexpr double kScatterConflicts = 2.58;
/// The share of instructions that are floating-point arithmetic.
constexpr double kArithmeticShare = 0.7;
/// Of the norm that joins the bounds: 1 if they never overlap, infinite if they do perfectly.
constexpr double kOverlap = 2.66;

/// Of data that stays in L2, beside that of device memory.
constexpr double kL2Cost = 0.45;
/// In clocks, for a joined pass to draw a ticket and to report the last.
constexpr double kTicket = 2000;
constexpr double kLaunch = 4000;
constexpr double kLineBytes = 128;

/// An H100, as far as the constants above depend on it.
constexpr DeviceLimits kFitted{.sm_count = 132,
                               .peak_bytes_per_ms = 3.35232e9,
                               .clocks_per_ms = 1.98e6,
                               .f32_lanes = 128,
                               .f32_per_f64 = 2};

/// The device's memory bytes per SM and clock, as a multiple of those of kFitted.
double memory_speed(const DeviceLimits& limits) {
  if (limits.peak_bytes_per_ms <= 0 || limits.clocks_per_ms <= 0) return 1;
  const auto rate = [](const DeviceLimits& of) {
    return of.peak_bytes_per_ms / of.clocks_per_ms / of.sm_count;
  };
  return rate(limits) / rate(kFitted);
}

/// Issue slots for the average instruction.
double instruction_slots(Precision precision, const DeviceLimits& limits) {
  const double arithmetic =
      1.0 * kFitted.f32_lanes / limits.f32_lanes * (precision == Precision::f32 ? 1 : limits.f32_per_f64);
  return 1 + kArithmeticShare * (arithmetic - 1);
}

/// One step of a kernel, per work item.
struct StepLoad {
  int items = 0;
  int values = 0;
  bool holds_all_rounds = false;
  double instructions = 0;
  double accesses = 0;  ///< of complex values, through L1 or shared memory
  double barrier = kBarrier;
  bool crosses_blocks = false;
  int factors = 0;  ///< table entries in flight, beyond a few twiddles
};

void add_port_load(const kernels::Port& port, StepLoad& load) {
  const int multiplies = (port.chirp.table != kNoTable ? 1 : 0) + (port.filter.table != kNoTable ? 1 : 0);
  const bool twiddles = port.twiddle.table != kNoTable;
  load.instructions += load.values * (5 * multiplies + (twiddles ? 10 : 0) + (port.limit != 0 ? 2 : 0));
  load.accesses += load.values * (multiplies + (twiddles ? 1 : 0));
}

/// The share of the pass's positions that the array at one end holds.
double stored_share(const Pass& pass, bool output) {
  const kernels::Edge& edge = output ? pass.fusion.out : pass.fusion.in;
  const detail::Side side = output ? detail::Side::output : detail::Side::input;
  double share = 1;
  for (int w = 0; (output ? pass.out : pass.in).fused && w < edge.windows; ++w) {
    const kernels::Window& window = edge.window[w];
    const auto length = static_cast<double>(pass.pipeline->fft().shape[window.dim - 1]);
    const bool halved =
        detail::is_halved(*pass.pipeline, side) && window.dim == detail::halved_dim(pass.pipeline->fft());
    long long held = 0;
    for (const graph::Segment& segment : window.segment) held += segment.end - segment.first;
    share *= static_cast<double>(held) / (halved ? length / 2 + 1 : length);
  }
  return share;
}

/// An expression is taken for a product with one array.
void add_edge_load(const Pass& pass, bool output, StepLoad& load) {
  const kernels::Edge& edge = output ? pass.fusion.out : pass.fusion.in;
  const double values = load.values * stored_share(pass, output);
  load.instructions += values * ((edge.evaluates ? 5 : 0) + (edge.converts ? 2 : 0));
  load.accesses += values * (edge.evaluates ? 2 : 1) - load.values;
  if (!edge.folded) return;
  const bool rotates = pass.folds.at(output ? 1 : 0).fold[0].frequency != 0;
  load.instructions += values * (rotates ? 7 : 1);
  load.accesses += rotates ? values : 0;
}

StepLoad step_load(const Link& link, const kernels::Phase& phase, int step, const Variant& variant) {
  const int stage = kernels::stage_of(phase, step);
  const int radix = phase.radix[stage];
  StepLoad load{variant.fpb * phase.rows_per_block * high_items(phase, step) * low_items(phase, step), radix,
                false, 16.0 + 2 * radix, 2.0 * radix};
  const int ends = (step == 0 ? 1 : 0) + (step + 1 == kernels::step_count(phase) ? 1 : 0);
  if (kernels::pairs_bins(link.method)) {
    const bool filters = link.method == Method::retangle;
    load.instructions += radix * (filters ? 17 : 6);
    load.accesses += radix * (filters ? 1.5 : 0.5);
  } else if (link.method != Method::copy) {
    load.instructions += butterfly_instructions(radix);
  }
  if (stage + 1 < phase.stages) {
    const int loaded = variant.stored_twiddles ? radix - 1 : std::min(radix - 1, 3 + (radix + 7) / 8);
    load.instructions += 8.0 * (radix - 1) - 3.0 * loaded;
    load.accesses += loaded;
  } else if (kernels::convolves(link.method)) {
    load.instructions += butterfly_instructions(radix) + 5.0 * radix;
    load.accesses += radix;
    load.factors = radix / 2;
  }
  if (link.method == Method::bluestein) load.instructions += ends * 2.0 * radix;
  if (link.method == Method::rader) {
    const bool lines_fill_warp = variant.fpb * phase.rows_per_block >= 16;
    load.instructions += ends * 2.0 * radix;
    if (ends > 0) load.factors = 8 + radix / 3;
    load.accesses += ends * radix * (lines_fill_warp ? 0.7 : kScatterConflicts);
  }
  if ((step == 0 && link.in.twiddles) || (step + 1 == kernels::step_count(phase) && link.out.twiddles)) {
    load.instructions += 10.0 * radix;
    load.accesses += radix;
  }
  if (!is_paired(phase, step)) return load;
  load.values = step_values(phase, step);
  const int butterflies = load.values / radix;
  load.instructions = butterflies * (load.instructions + radix * (link.pairing == Method::retangle ? 14 : 7));
  load.accesses = butterflies * (load.accesses + radix * 0.5);
  return load;
}

/// An item is one sum. A matrix is taken for a filter bank, in which each element has two weights.
StepLoad epilogue_load(const Pass& pass, const Variant& variant) {
  const int elements = pass.fusion.kept.elements;
  // As for terms in turn, their own arithmetic is not counted.
  if (const int run = pass.fusion.run.length; run != 0)
    return {variant.fpb / run * elements, 1, false, 10.0 + run, run * (pass.fusion.kept.complex ? 1 : 0.5)};
  const int hop = pass.fusion.overlap.hop;
  const int columns = pass.fusion.matrix.columns;
  const int terms =
      hop == 0 ? ceil_div(2 * elements, columns) : std::min(ceil_div(elements, hop), variant.fpb);
  return {variant.fpb * (columns + hop) + (hop == 0 ? 0 : elements - hop), 1, false,
          (hop == 0 ? 45 : 15) + 4.0 * terms, (terms + 1) / 2.0};
}

std::vector<StepLoad> step_loads(const Pass& pass, const Variant& variant, const Chain& chain) {
  std::vector<StepLoad> loads;
  for (std::size_t p = 0; p < chain.size(); ++p) {
    const kernels::Phase phase = phase_shape(chain[p], variant.cluster);
    for (int step = 0; step < kernels::step_count(phase); ++step) {
      loads.push_back(step_load(chain[p], phase, step, variant));
      const bool writes_global = p + 1 == chain.size() && phase.stages == 1;
      loads.back().holds_all_rounds = step == 0 && (p == 0 || !writes_global);
    }
    if (p + 1 == chain.size()) break;
    StepLoad& last = loads.back();
    last.holds_all_rounds = true;
    last.barrier += kBarrier;
    if (variant.cluster > 1 && handoff_between(chain[p], chain[p + 1]) == Handoff::transposed) {
      last.barrier = 2 * kClusterBarrier;
      last.crosses_blocks = true;
    }
  }
  add_port_load(pass.in, loads.front());
  add_port_load(pass.out, loads.back());
  if (pass.in.fused) add_edge_load(pass, false, loads.front());
  if (pass.out.fused) add_edge_load(pass, true, loads.back());
  if (pass.out.abreast) loads.back().holds_all_rounds = true;
  if (keeps_lines(pass)) loads.push_back(epilogue_load(pass, variant));
  return loads;
}

int rounds_of(const StepLoad& load, const Variant& variant) { return ceil_div(load.items, variant.block); }

int rounds_held(const StepLoad& load, const Variant& variant, Precision precision) {
  const int rounds = rounds_of(load, variant);
  return load.holds_all_rounds ? rounds
                               : kernels::rounds_together(rounds, load.values, value_bytes(precision) / 2);
}

int needed_registers(const Pass& pass, const Variant& variant, const std::vector<StepLoad>& loads) {
  int most = 0;
  for (const StepLoad& load : loads) {
    const int held = load.values * rounds_held(load, variant, pass.precision);
    most = std::max(most, held + std::max(load.factors, std::min(8, load.values / 2)));
  }
  if (pass.term.extent > 1) {
    most += static_cast<int>(pass.totals * stored_share(pass, true) * loads.back().values *
                             rounds_of(loads.back(), variant));
  }
  // A plane at the edge of its signal checks two coordinates of each element.
  return most * value_bytes(pass.precision) / 4 + (pass.in.framed && is_plane(pass) ? 32 : 16);
}

/// An SM's registers are split in four, each part serving a quarter of its warps.
int granted_registers(int block, int resident, const DeviceLimits& limits) {
  const int warps = ceil_div(resident * block / kWarp, 4);
  return std::min(kMaxRegisters, limits.registers_per_sm / (4 * warps * kWarp) / 8 * 8);
}

int shared_values(const Pass& pass, const Chain& chain, const Variant& variant) {
  int most = 0;
  for (const Link& link : chain) {
    if (chain.size() == 1 && link.radices.size() == 1) break;
    const int points = std::max({work_points(link), link.in.points, link.out.points});
    most = std::max(most, ceil_div(link.rows, variant.cluster) * points);
  }
  return std::max(most * variant.fpb, overlaid_values(pass, variant)) + rader_origins(chain, variant) +
         (variant.async ? 1 : 0) + epilogue_values(pass, variant, chain);
}

/// The cache lines that a warp's access touches, per byte, when it is made of runs of this length.
double lines_per_byte(double run, double warp_bytes) {
  run = std::min(run, warp_bytes);
  const bool tiles_lines = std::fmod(run, kLineBytes) == 0 || std::fmod(kLineBytes, run) == 0;
  if (tiles_lines) return 1 / std::min(run, kLineBytes);
  return 1 / kLineBytes + 1 / run + 1 / warp_bytes;
}

double smooth_maximum(std::initializer_list<double> bounds) {
  double sum = 0;
  for (const double bound : bounds) sum += std::pow(bound, kOverlap);
  return std::pow(sum, 1 / kOverlap);
}

/// The elements that the pass moves at one end for each member and term, in complex values.
double moved_values(const Pass& pass, bool output) {
  const kernels::Port& port = output ? pass.out : pass.in;
  double values = 1;
  for (std::size_t axis = 0; axis < pass.axes.size(); ++axis)
    values *= static_cast<double>(fft_length(pass, axis));
  const bool halved = port.limit != 0 || (port.element == kernels::Element::real && !has_twins(pass)) ||
                      (port.mirror != 0 && port.mirror == pass.axes[0].extent);
  if (output && pass.out.abreast) values /= pass.fusion.run.length;
  if (output && loops_over_lines(pass))
    values *= 1.0 * (pass.fusion.matrix.columns + pass.fusion.overlap.hop) / pass.fusion.kept.elements;
  return (halved ? values / 2 : values) * stored_share(pass, output) /
         static_cast<double>(output ? pass.term.extent : 1);
}

/// How long one block keeps each part of an SM busy, and how long it would take alone.
struct BlockClocks {
  double issue = 0;
  double cache = 0;
  double memory = 0;
  double requests = 0;
  double latency = kMemoryLatency;
  double instructions = 0;  ///< in its code
};

void add_step_clocks(const Pass& pass, const Variant& variant, const StepLoad& load,
                     const DeviceLimits& limits, BlockClocks& block) {
  const int warps = ceil_div(load.items, kWarp);
  const int per_scheduler = ceil_div(std::min(warps, variant.block / kWarp), 4);
  const double bytes = 1.0 * load.items * value_bytes(pass.precision);
  const double slots = load.instructions * instruction_slots(pass.precision, limits);
  const double cache = bytes * load.accesses / kCacheBytes;
  const double sent =
      load.crosses_blocks ? bytes * load.values * (1 - 1.0 / variant.cluster) / kClusterBytes : 0;
  block.issue += warps * slots / kIssuedWarps;
  block.cache += cache;
  block.requests += sent;
  block.latency += load.barrier + (cache + sent) / 2 +
                   rounds_of(load, variant) * slots * std::max<double>(kDependentIssue, per_scheduler);
  block.instructions += load.instructions * rounds_held(load, variant, pass.precision);
}

/// How many more requests a warp makes because it takes only every second or fourth sample of a cosine
/// transform. L1 makes up for some of that in reads, and for none in writes.
double scatter_of(const Pass& pass, const Link& link, bool output) {
  const kernels::Edge& edge = output ? pass.fusion.out : pass.fusion.in;
  const int step = std::abs(pass.folds.at(output ? 1 : 0).fold[0].real[0].step);
  if (!edge.folded || link.zips || step == 1 || edge.window[0].stride != 1) return 1;
  return (rotates_bins(pass) ? 4 : 2) * (output ? 1.5 : 0.6);
}

void add_memory_clocks(const Pass& pass, const Variant& variant, const Chain& chain, bool output,
                       const DeviceLimits& limits, BlockClocks& block) {
  const int element = 2 * stored_bytes(pass, output);
  const double bytes = moved_values(pass, output) * variant.fpb / variant.cluster * element;
  const double lines =
      bytes * lines_per_byte(contiguous_bytes(pass, variant, chain, output, false), kWarp * element);
  block.memory += (pass.in_l2.at(output ? 1 : 0) ? kL2Cost : 1) * bytes /
                  (kMemoryBytes * memory_speed(limits)) *
                  (1 + kRunOverheadBytes / contiguous_bytes(pass, variant, chain, output, true));
  block.requests += lines * kLineRequest * scatter_of(pass, output ? chain.back() : chain.front(), output);
  block.latency += bytes / kLoneBlockBytes;
}

/// A filter lies in the order of its bins, which a piece of an axis takes at a stride. L1 serves a line a
/// clock.
void add_filter_clocks(const Pass& pass, const Variant& variant, const Chain& chain, BlockClocks& block) {
  const auto pivot = std::ranges::find_if(chain, [](const Link& link) { return link.bins != Walks{}; });
  if (pivot == chain.end() || !applies_user_spectrum(pass)) return;
  const auto is_contiguous = [&](const Walk& walk) { return pass.axes[walk.axis].spectrum * walk.step == 1; };
  if (is_contiguous(pivot->bins.point)) return;
  const int rows = ceil_div(pivot->rows, variant.cluster);
  const int run = is_contiguous(pivot->bins.row)       ? rows
                  : pass.members.front().spectrum == 1 ? variant.fpb
                                                       : 1;
  const double lines = 1.0 * variant.fpb * rows * pivot->bins.points / run;
  block.cache += lines;
  block.latency += lines;
}

}  // namespace

int shared_capacity(Precision precision, int resident, const DeviceLimits& limits) {
  const std::size_t share = limits.shared_per_sm / resident - limits.reserved_shared;
  return static_cast<int>(std::min(share, limits.max_shared_per_block)) / value_bytes(precision);
}

double copy_cost(Precision precision, const DeviceLimits& limits) {
  const double slowness = instruction_slots(precision, limits) / instruction_slots(precision, kFitted);
  return 130 / memory_speed(limits) / slowness;
}

int rader_origins(const Chain& chain, const Variant& variant) {
  int most = 0;
  for (const Link& link : chain) {
    if (link.method == Method::rader)
      most = std::max(most, ceil_div(link.rows, variant.cluster) * variant.fpb);
  }
  return most;
}

const char* obstacle_to(const Pass& pass, const Variant& variant, const Chain& chain,
                        const DeviceLimits& limits) {
  const std::int64_t points = std::int64_t{variant.fpb} * points_per_block(chain, variant.cluster);
  if (variant.cluster > limits.max_cluster) return "this GPU has no thread block clusters of that size";
  if (variant.block % kWarp != 0 || variant.block > limits.max_threads_per_block)
    return "the block is not legal";
  if (points > std::int64_t{variant.block} * variant.ept) return "the block is too small for ept and fpb";
  if (variant.stripes > 1 && !pass.pipeline) return "stripes are for the passes that fuse a pipeline";
  if (variant.async && variant.cluster == 1) return "async is for clusters";
  if (variant.grid % variant.cluster != 0) return "the grid is not made of whole clusters";
  if (is_joined(pass) &&
      (variant.cluster > 1 || variant.grid != 0 || variant.stripes > 1 || variant.ahead != 0))
    return "joined passes take no cluster, grid, stripes or ahead";
  if (variant.ahead != 0 && variant.grid != 0) return "ahead is for blocks that do not loop";
  if (pass.twist == Method::separate ? variant.stage_out : pass.twist == Method::merge && variant.stage_in)
    return "the bins of twins are not staged";
  if (pass.out.abreast && variant.fpb % pass.fusion.run.length != 0) return "fpb is not made of whole runs";
  if (has_epilogue(pass) && (variant.cluster > 1 || variant.stage_out))
    return "a pass that ends on whole lines takes no cluster or stage_out";
  if (mixes_members(pass) && (variant.cluster > 1 || (pass.fusion.out.mixes && variant.stage_out)))
    return "a pass that mixes members takes no cluster, and stages mixed results by itself";
  if (shared_values(pass, chain, variant) + ticket_values(pass) >
      shared_capacity(pass.precision, 1, limits)) {
    return "the FFTs do not fit in shared memory";
  }
  if (variant.resident > limits.max_blocks_per_sm ||
      variant.resident * variant.block > limits.max_threads_per_sm) {
    return "an SM cannot hold so many blocks";
  }
  return nullptr;
}

int natural_residency(const Pass& pass, const Variant& variant, const Chain& chain,
                      const DeviceLimits& limits) {
  const int registers = needed_registers(pass, variant, step_loads(pass, variant, chain));
  const int shared = shared_values(pass, chain, variant);
  int resident = std::min(limits.max_blocks_per_sm, limits.max_threads_per_sm / variant.block);
  while (resident > 1 && (granted_registers(variant.block, resident, limits) < registers ||
                          shared_capacity(pass.precision, resident, limits) < shared + shared / 32)) {
    --resident;
  }
  return resident;
}

double contiguous_bytes(const Pass& pass, const Variant& variant, const Chain& chain, bool output,
                        bool whole_tile) {
  const Link& link = output ? chain.back() : chain.front();
  const Walks& view = output ? link.out : link.in;
  const kernels::Port& port = output ? pass.out : pass.in;
  const bool scattered = port.order != kNoTable || (link.method == Method::rader && !whole_tile);
  const bool ends_innermost = output && link.method == Method::radix;
  const int radix = ends_innermost ? link.radices.back() : link.radices.front();
  const bool is_paired_end = link.pairing == (output ? Method::untangle : Method::tangle);
  const int points =
      whole_tile ? view.points : ceil_div(work_points(link), is_paired_end ? 2 * radix : radix);
  const Index& member = pass.members.front();
  const bool members_scattered = port.order != kNoTable && (output ? member.out : member.in).position != 0;

  using Run = std::pair<std::int64_t, std::int64_t>;
  std::array<Run, 3> runs{{{address_step(pass, view.point, output), scattered ? 1 : points},
                           {address_step(pass, view.row, output),
                            port.order != kNoTable ? 1 : ceil_div(link.rows, variant.cluster)},
                           {(output ? member.out : member.in).address,
                            members_scattered ? 1 : std::min<std::int64_t>(variant.fpb, member.extent)}}};
  std::ranges::sort(runs);
  const kernels::Edge& edge = output ? pass.fusion.out : pass.fusion.in;
  const bool pairs_lines = pass.folds.at(output ? 1 : 0).pair_step[1] == 1 && edge.window[1].stride == 1;
  std::int64_t run = (port.element == kernels::Element::pair && port.axis_stride == 1) || pairs_lines ? 2 : 1;
  for (const auto& [stride, count] : runs) run *= stride >= run && stride <= run + run / 8 ? count : 1;
  const bool is_complex = port.element == kernels::Element::complex && !edge.folded;
  return static_cast<double>(run) * stored_bytes(pass, output) * (is_complex ? 2 : 1);
}

double code_size(const Pass& pass, const Variant& variant, const Chain& chain) {
  double instructions = 0;
  for (const StepLoad& load : step_loads(pass, variant, chain))
    instructions += load.instructions * rounds_held(load, variant, pass.precision);
  return instructions;
}

double estimated_clocks(const Pass& pass, const Variant& variant, const Chain& chain,
                        const DeviceLimits& limits) {
  const std::vector<StepLoad> loads = step_loads(pass, variant, chain);
  BlockClocks block;
  if (is_joined(pass)) block.latency += kTicket;
  for (const StepLoad& load : loads) add_step_clocks(pass, variant, load, limits, block);
  for (const bool output : {false, true}) add_memory_clocks(pass, variant, chain, output, limits, block);
  add_filter_clocks(pass, variant, chain, block);

  const double spilled = needed_registers(pass, variant, loads) - 16 + kSpareRegisters -
                         granted_registers(variant.block, variant.resident, limits);
  const double compute_penalty =
      (1 + kSpillPenalty * std::max(0.0, spilled)) *
      (1 + kCodePenalty * std::max(0.0, block.instructions / kCachedInstructions - 1));
  const double latency = block.latency * compute_penalty;
  const double per_block = smooth_maximum({block.issue * compute_penalty, block.cache * compute_penalty,
                                           block.memory, block.requests, latency / variant.resident});
  // Whole clusters leave some SMs idle.
  const double idling = 1 + kClusterPenalty * (variant.cluster - 1) / variant.resident;
  std::int64_t blocks = ceil_div<std::int64_t>(member_count(pass), variant.fpb) * variant.cluster;
  if (pass.out.overlaps) {
    const int earlier = ceil_div(pass.fusion.kept.elements, pass.fusion.overlap.hop) - 1;
    blocks += std::min<std::int64_t>(blocks, 1LL * limits.sm_count * variant.resident) *
              ceil_div(earlier, variant.fpb);
  }
  const int missing_warps = std::max(0, kAmpleWarps - variant.resident * variant.block / kWarp);
  const double all = per_block * idling * (1 + kFewWarpsPenalty * missing_warps) *
                     static_cast<double>(blocks) / limits.sm_count;
  // The GPU fills and drains in the time of one block.
  const auto terms = static_cast<double>(pass.term.extent);
  return kLaunch + std::max(terms * latency, terms * all + latency);
}

}  // namespace fftune::passes
