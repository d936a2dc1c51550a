#include "fft/kernels/lower/program.hpp"

#include <algorithm>
#include <numeric>

#include "device/bytes.hpp"
#include "fft/kernels/lower/text.hpp"
#include "fft/kernels/lower/user_source.hpp"
#include "fft/kernels/lower/writes.hpp"
#include "fftune/error.hpp"
#include "graph/layout.hpp"

namespace fftune::passes {
namespace {

void* start_of(Array array, const Program& program, const Buffers& buffers) {
  if (array == Array::output) return buffers.out;
  // The input is written only when the problem says `overwrite`.
  if (array == Array::input) return const_cast<void*>(buffers.in);
  return static_cast<char*>(buffers.scratch) + program.scratch_offsets.at(static_cast<std::size_t>(array));
}

/// The share of `count` that a partial batch has. With a reduction it holds whole runs, so this is exact.
std::int64_t share_of(std::int64_t count, std::int64_t batch, std::int64_t whole_batch) {
  const std::int64_t common = std::gcd(count, whole_batch);
  return count / common * (batch / (whole_batch / common));
}

kernels::PipelineArguments arguments_of(const Program& program, std::size_t index, const Buffers& buffers,
                                        std::int64_t batch) {
  const Pass& pass = program.specs[index].pass;
  const char* tables = static_cast<const char*>(buffers.tables);
  for (std::size_t earlier = 0; earlier < index; ++earlier)
    tables += program.specs[earlier].pass.tables.bytes();
  const bool batch_is_slowest = pass.batch_digit + 1 == std::ssize(pass.members);
  kernels::PipelineArguments arguments{
      {start_of(pass.source, program, buffers), start_of(pass.target, program, buffers),
       start_of(pass.origin_source, program, buffers), start_of(pass.origin_target, program, buffers), tables,
       batch_is_slowest ? share_of(member_count(pass), batch, pass.batch) : member_count(pass),
       share_of(pass.members[pass.batch_digit].extent, batch, pass.batch)},
      {}};
  if (!pass.pipeline) return arguments;
  arguments.user = user_arguments(buffers.operands, buffers.filter, buffers.origin);
  arguments.user.input = buffers.in;
  arguments.user.outputs[0] = buffers.out;
  return arguments;
}

bool has_aligned_pairs(const Pass& pass, const kernels::PipelineArguments& arguments) {
  const auto holds_pairs = [](const void* array, std::size_t bytes) {
    return detail::is_aligned_to(array, 2 * bytes);
  };
  const std::span<const detail::Tensor> arrays = pass.pipeline->arrays();
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (!holds_pairs(arguments.user.arrays[i], bytes_of(arrays[i].type.storage))) return false;
  }
  const auto has_pairs = [](const kernels::Port& port, const kernels::Edge& edge) {
    return port.element == kernels::Element::pair || edge.folded;
  };
  return (!has_pairs(pass.in, pass.fusion.in) || holds_pairs(arguments.in, stored_bytes(pass, false))) &&
         (!has_pairs(pass.out, pass.fusion.out) || holds_pairs(arguments.out, stored_bytes(pass, true)));
}

unsigned grid_of(const KernelLaunch& launch, const LoweredKernel& spec, const kernels::Arguments& arguments) {
  constexpr long long kMostTiles = 1 << 26;
  const Variant& variant = spec.variant;
  long long tiles = kernels::ceil_div<long long>(arguments.members, variant.fpb);
  if (spec.kernel.blocking.looping) {
    // Each block reads the whole matrix once, or repeats the frames before its own.
    const long long most = loops_over_lines(spec.pass) ? launch.wave : kMostTiles;
    tiles = std::min(tiles, variant.grid != 0 ? variant.grid / variant.cluster : most);
  }
  const int stripes = spec.fusion.stripes;
  return static_cast<unsigned>(kernels::ceil_div<long long>(tiles, stripes) * stripes * variant.cluster);
}

/// Kernels read filters and named arrays as constants, which the compiler may do before any wait. Those are
/// safe to read once the first kernel has begun, and so is all that a bare pass reads.
bool may_overlap(const KernelLaunch& launch, const Pass& pass, const detail::DeviceLimits& limits) {
  return limits.can_overlap_launches() && launch.range.count == 1 &&
         (launch.range.first > 0 || !pass.pipeline);
}

}  // namespace

Recipe recipe_of(const Design& design) {
  const bool single = design.variants.size() == 1;
  Recipe recipe;
  recipe.set("strategy", single ? "block" : "passes");
  if (!single || route_text(design.route) != "line") recipe.set("route", route_text(design.route));
  for (std::size_t pass = 0; pass < design.variants.size(); ++pass) {
    write_variant(design.variants[pass], single ? "" : std::to_string(pass + 1), recipe);
  }
  return recipe;
}

Design design_of(const Recipe& recipe) {
  Design design{parse_route(recipe.has("route") ? recipe.word("route") : "line"), {}};
  if (recipe.word("strategy") == "block") design.variants.push_back(read_variant(recipe, ""));
  for (int pass = 1; recipe.has("fft" + std::to_string(pass)); ++pass) {
    design.variants.push_back(read_variant(recipe, std::to_string(pass)));
  }
  require(recipe_of(design).word("strategy") == recipe.word("strategy"),
          "the passes do not match the strategy");
  for (const auto& [name, value] : recipe.entries()) {
    const std::size_t digits = std::min(name.find_first_of("0123456789"), name.size());
    const bool known = is_variant_name(name.substr(0, digits)) && recipe.has("fft" + name.substr(digits));
    if (!known && name != "strategy" && name != "route")
      throw InputError("no kernel has a parameter " + name);
  }
  return design;
}

Program program_of(const detail::Description& problem, const Recipe& recipe,
                   const detail::DeviceLimits& limits) {
  const Design design = design_of(recipe);
  Schedule schedule = schedule_of(problem, design.route);
  require(schedule.passes.size() == design.variants.size(), "the route has another number of passes");
  Program program;
  std::size_t counters = 0;
  for (const PassRange range : ranges_of(design.variants)) {
    const Variant& first = design.variants[range.first];
    require(range.count > 1 || first.group == 1, "group is for joined passes");
    if (range.count > 1) join_passes(range.of(schedule.passes));
    for (std::size_t pass = range.first; pass < range.first + range.count; ++pass) {
      program.specs.push_back(spec_of(schedule.passes[pass], design.variants[pass], limits));
      program.table_bytes += program.specs.back().pass.tables.bytes();
    }
    KernelLaunch& launch =
        program.launches.emplace_back(KernelLaunch{range, {}, limits.sm_count * first.resident});
    launch.may_overlap = may_overlap(launch, schedule.passes[range.first], limits);
    if (range.count == 1) continue;
    launch.join = join_of(range.of(program.specs), range, schedule);
    counters = std::max(
        counters, counter_bytes(timetable_for(launch.join, member_count(schedule.passes[range.first]))));
  }
  for (std::size_t array = 0; array < kScratchArrays; ++array) {
    program.scratch_offsets.at(array) = program.scratch_bytes;
    program.scratch_bytes += schedule.scratch_bytes.at(array);
  }
  for (std::size_t k = 0; k < problem.writes.size(); ++k) {
    if (needs_zeros(problem, k))
      program.scattered.emplace_back(k, bytes_of(problem.output(k)) / problem.batch());
  }
  program.counters_offset = program.scratch_bytes;
  program.scratch_bytes += detail::aligned_size(counters);
  return program;
}

std::vector<std::span<std::byte>> outputs_to_clear(const Program& program, const Buffers& buffers,
                                                   std::int64_t batch) {
  std::vector<std::span<std::byte>> outputs;
  for (const auto& [write, bytes] : program.scattered) {
    void* start = write == 0 ? buffers.out : buffers.operands->more_outputs.at(write - 1);
    outputs.emplace_back(static_cast<std::byte*>(start), bytes * batch);
  }
  return outputs;
}

// NOLINTNEXTLINE(*-member-init): most of all_ is never read, and a small transform would notice its filling
LaunchArguments::LaunchArguments(const Program& program, std::size_t index, const Buffers& buffers,
                                 std::int64_t batch)
    : joins_(program.launches[index].range.count > 1) {
  const KernelLaunch& launch = program.launches[index];
  const std::span<const LoweredKernel> specs = program.specs_of(index);
  for (std::size_t p = 0; p < specs.size(); ++p) {
    kernels::JoinedPass& own = all_.pass[p];
    own.arguments = arguments_of(program, launch.range.first + p, buffers, batch);
    if (joins_) own.share = launch.join.shares[p];
    if (needs_aligned_pairs(specs.subspan(p, 1)) && !has_aligned_pairs(specs[p].pass, own.arguments))
      needs_spare_ = true;
  }
  if (const Pass& pass = specs.front().pass; is_for_any_size(pass)) {
    add_sizes(specs.front(), buffers.actual != nullptr ? *buffers.actual : *pass.pipeline, batch);
    grid_ = grid_of(launch, specs.front(), sized_);
    return;
  }
  if (!joins_) {
    parameter_ = &all_.pass[0].arguments;
    grid_ = grid_of(launch, specs.front(), all_.pass[0].arguments);
    return;
  }
  all_.timetable = timetable_for(launch.join, all_.pass[0].arguments.members);
  all_.timetable.counters =
      static_cast<unsigned*>(detail::advanced(buffers.scratch, program.counters_offset));
  grid_ = std::min(static_cast<unsigned>(launch.wave), all_.timetable.groups * all_.timetable.group_tiles);
}

void LaunchArguments::add_sizes(const LoweredKernel& spec, const detail::Description& actual,
                                std::int64_t batch) {
  static_cast<kernels::Arguments&>(sized_) = all_.pass[0].arguments;
  static_cast<kernels::UserArguments&>(sized_.user) = all_.pass[0].arguments.user;
  spec.sizes.fill(actual, sized_.user.sizes);
  const kernels::Blocking& blocking = spec.kernel.blocking;
  sized_.members = batch;
  for (const long long extent : std::span(blocking.extent, blocking.digits - 1))
    sized_.members *= kernels::resolved(extent, sized_.user.sizes);
  parameter_ = &sized_;
}

std::span<std::byte> LaunchArguments::counters() const {
  if (!joins_) return {};
  return {reinterpret_cast<std::byte*>(all_.timetable.counters), counter_bytes(all_.timetable)};
}

bool needs_aligned_pairs(std::span<const LoweredKernel> specs) {
  return std::ranges::any_of(
      specs, [](const LoweredKernel& spec) { return spec.fusion.in.joint || spec.fusion.out.joint; });
}

std::vector<LoweredKernel> for_any_alignment(std::span<const LoweredKernel> specs) {
  std::vector<LoweredKernel> spares(specs.begin(), specs.end());
  for (LoweredKernel& spare : spares) spare.fusion.in.joint = spare.fusion.out.joint = false;
  return spares;
}

std::size_t ticket_offset(std::span<const LoweredKernel> specs) {
  constexpr std::size_t kAlignment = kernels::kTicketBytes;
  return kernels::ceil_div(std::ranges::max_element(specs, {}, &LoweredKernel::shared_bytes)->shared_bytes,
                           kAlignment) *
         kAlignment;
}

std::size_t shared_bytes(std::span<const LoweredKernel> specs) {
  return specs.size() == 1 ? specs.front().shared_bytes : ticket_offset(specs) + kernels::kTicketBytes;
}

}  // namespace fftune::passes
