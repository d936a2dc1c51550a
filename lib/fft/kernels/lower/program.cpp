#include "fft/kernels/lower/program.hpp"

#include <algorithm>
#include <numeric>

#include "device/bytes.hpp"
#include "fft/kernels/lower/text.hpp"
#include "fft/kernels/lower/user_source.hpp"
#include "fftune/error.hpp"
#include "problem/layout.hpp"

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

Program program_of(const detail::FullProblem& problem, const Recipe& recipe,
                   const detail::DeviceLimits& limits) {
  const Design design = design_of(recipe);
  const Schedule schedule = schedule_of(problem, design.route);
  require(schedule.passes.size() == design.variants.size(), "the route has another number of passes");
  Program program;
  for (std::size_t array = 0; array < kScratchArrays; ++array) {
    program.scratch_offsets.at(array) = program.scratch_bytes;
    program.scratch_bytes += schedule.scratch_bytes.at(array);
  }
  for (std::size_t pass = 0; pass < schedule.passes.size(); ++pass) {
    program.launches.push_back(spec_of(schedule.passes[pass], design.variants[pass], limits));
    program.table_bytes += program.launches.back().pass.tables.bytes();
  }
  return program;
}

kernels::PipelineArguments arguments_of(const Program& program, std::size_t launch, const Buffers& buffers,
                                        std::int64_t batch) {
  const Pass& pass = program.launches[launch].pass;
  const char* tables = static_cast<const char*>(buffers.tables);
  for (std::size_t earlier = 0; earlier < launch; ++earlier)
    tables += program.launches[earlier].pass.tables.bytes();
  const bool batch_is_slowest = pass.batch_digit + 1 == std::ssize(pass.members);
  kernels::PipelineArguments arguments{
      {start_of(pass.source, program, buffers), start_of(pass.target, program, buffers),
       start_of(pass.origin_source, program, buffers), start_of(pass.origin_target, program, buffers), tables,
       buffers.filter,
       batch_is_slowest ? share_of(member_count(pass), batch, pass.batch) : member_count(pass),
       share_of(pass.members[pass.batch_digit].extent, batch, pass.batch)},
      {}};
  if (pass.pipeline) arguments.user = user_arguments(buffers.operands, buffers.filter, buffers.origin);
  return arguments;
}

bool needs_aligned_pairs(const KernelSpec& launch) {
  return launch.fusion.in.joint || launch.fusion.out.joint;
}

bool has_aligned_pairs(const Pass& pass, const kernels::PipelineArguments& arguments) {
  const auto holds_pairs = [](const void* array, std::size_t bytes) {
    return detail::is_aligned_to(array, 2 * bytes);
  };
  const std::vector<detail::NamedArray>& arrays = pass.pipeline->expressions.arrays;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (!holds_pairs(arguments.user.arrays[i], bytes_of(arrays[i].type.storage))) return false;
  }
  const auto has_pairs = [](const kernels::Port& port, const kernels::Edge& edge) {
    return port.element == kernels::Element::pair || edge.folded;
  };
  return (!has_pairs(pass.in, pass.fusion.in) || holds_pairs(arguments.in, stored_bytes(pass, false))) &&
         (!has_pairs(pass.out, pass.fusion.out) || holds_pairs(arguments.out, stored_bytes(pass, true)));
}

KernelSpec for_any_alignment(KernelSpec launch) {
  launch.fusion.in.joint = launch.fusion.out.joint = false;
  return launch;
}

unsigned grid_of(const KernelSpec& launch, const kernels::Arguments& arguments) {
  constexpr long long kMostTiles = 1 << 26;
  const Variant& variant = launch.variant;
  long long tiles = kernels::ceil_div<long long>(arguments.members, variant.fpb);
  if (launch.kernel.blocking.looping) {
    tiles = std::min(tiles, variant.grid != 0 ? variant.grid / variant.cluster : kMostTiles);
  }
  const int stripes = launch.fusion.stripes;
  return static_cast<unsigned>(kernels::ceil_div<long long>(tiles, stripes) * stripes * variant.cluster);
}

}  // namespace fftune::passes
