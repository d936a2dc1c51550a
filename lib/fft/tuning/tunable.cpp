#include "fft/tuning/tunable.hpp"

#include <algorithm>
#include <utility>

#include "device/bytes.hpp"
#include "device/cuda.hpp"
#include "device/identity.hpp"
#include "device/jit.hpp"
#include "fft/strategies/cufft/api.hpp"
#include "fft/strategies/table.hpp"
#include "fft/strategies/tiles/search.hpp"
#include "fft/tuning/sample.hpp"
#include "fft/tuning/verifier.hpp"
#include "graph/sizes.hpp"
#include "problem/text.hpp"
#include "runtime/lookup/cubins.hpp"

namespace fftune::detail {
namespace {

/// Far beyond L2 and launch costs, so that more data would only take longer to say the same.
constexpr std::size_t kLargestDeviceSample = 2304 * kMiB;
constexpr std::size_t kUsualHostSample = 512 * kMiB;
constexpr std::size_t kLargestHostSample = 2048 * kMiB;
constexpr std::size_t kFewestSampledTiles = 8;

/// Whether some part of it waits for cuFFT's patient JIT.
bool is_patient(const Recipe& recipe) {
  return std::ranges::count(recipe.entries(), "patient", &Recipe::Entry::second) != 0;
}

}  // namespace

FftTunable::FftTunable(Task task, Options options, Install install)
    : task_(std::move(task)), options_(std::move(options)), install_(std::move(install)) {
  task_.has_taps = has_short_filter(problem()) && !task_.is_part && !task_.shows_tiles;
}

void FftTunable::set_conditions(const Conditions& conditions) {
  if (conditions.device == kHostDevice) throw InputError("a Plan runs on a GPU; use HostPlan for the host");
  options_.device = conditions.device;
  stream_ = conditions.stream;
  task_.budget = conditions.memory_budget;
  task_.narrowing = conditions.narrowing;
  if (!planner_) planner_.emplace(planner_for(options_, Clocks::unneeded));
  sample_.reset();
  search_.reset();
}

Key FftTunable::key() const {
  Key key{key_of(problem()), fft_versions(problem()), !is_on_device(problem())};
  // A sweep without our kernels must not pass for a whole one in a process that can compile them.
  if (planner_ && why_nothing_compiles(planner_->limits.compute_capability))
    key.version.append(" ").append(kNoCompiler);
  if (problem().any_size) {
    key.family = family_text(problem(), 1);
    key.batch = most_members(problem());
    return key;
  }
  key.batch = problem().batch();
  // Runs and named arrays may span the batch.
  if (problem().write().run > 1 || !problem().arrays().empty() || !is_plain(problem())) return key;
  const bool is_packed = !has_unusual_strides(problem());
  const Description member = resized(problem(), kBatchDim, 1, is_packed);
  // Explicit strides hold the batch's, which one member does not have.
  if (is_packed) key.family = member.text();
  key.bytes_per_member = array_bytes(member);
  return key;
}

const Task& FftTunable::search() const {
  if (search_) return *search_;
  planner_->limits = limits_of(options_.device);
  Task task = task_;
  task.dim = tile_dim();
  task.sample = sample();
  task.beside = with_filters({});
  task.filter_scratch = filter_scratch_bytes(problem());
  // A candidate is charged for the filters, even where a sweep has them among its arrays.
  const std::size_t all =
      budget() + (Verification(problem()).brings_filter ? 0 : task.beside.tables + task.filter_scratch);
  task.room = std::min(task.budget, all - std::min(all, sweep_bytes(task.sample)));
  task.host_threads = identity_of(kHostDevice).processors;
  return search_.emplace(std::move(task));
}

int FftTunable::tile_dim() const {
  return task_.shows_tiles ? kBatchDim : preferred_dim(problem(), task_.budget);
}

const Description& FftTunable::sample() const {
  return sample_ ? *sample_ : sample_.emplace(choose_sample());
}

Description FftTunable::choose_sample() const {
  if (!planner_->may_wait) return problem();  // cuFFT would need a plan for the part
  const int dim = tile_dim();
  const bool touches_device =
      problem().input().at == Location::device || problem().output().at == Location::device;
  const std::size_t tile_bytes =
      slice_bytes(problem(), dim) * static_cast<std::size_t>(link_width(problem(), dim));
  const std::size_t for_tiles = kFewestSampledTiles * tile_bytes * (problem().inplace ? 1 : 2);
  std::size_t limit = is_on_device(problem()) ? kLargestDeviceSample
                                              : std::clamp(for_tiles, kUsualHostSample, kLargestHostSample);
  if (touches_device) limit = std::min(limit, budget() / 2);
  return (Verification(problem()).needs_reference ? pipeline_sample : sample_of)(problem(), dim, limit);
}

Footprint FftTunable::with_filters(Footprint transform) const {
  const bool has_plain_filter = has_signal_filter(problem()) && !tunes_filter(problem());
  return with_filter(
      problem(), transform.with(has_plain_filter ? plain_filter_transform(problem(), *planner_)->footprint()
                                                 : task_.beside));
}

int FftTunable::copies_of(const Description& part) const {
  int copies = TrialArrays::copies_for(part, planner_->limits.l2_bytes);
  while (copies > 1 && TrialArrays::device_bytes(part, copies) > budget() / 2) --copies;
  return copies;
}

std::size_t FftTunable::sweep_bytes(const Description& part) const {
  return TrialArrays::device_bytes(part, copies_of(part)) + Verification(part).device_bytes + taps_.size();
}

Space FftTunable::space() const {
  Space space;
  for (Recipe& recipe : planner_->first(search())) space.list(std::move(recipe));
  return space;
}

Recipe FftTunable::default_recipe(std::size_t budget) const {
  Task task = search();
  // A sweep times the default first, which it can only do beside its arrays.
  task.budget = arrays_ ? std::min(budget, task.room) : budget;
  return planner_->fallback(task);
}

std::optional<Recipe> FftTunable::baseline() const {
  return task_.is_part ? std::nullopt : std::optional(planner_->plain(search()));
}

std::vector<Recipe> FftTunable::refine(const std::vector<Timing>& timings) const {
  return planner_->next(search(), timings);
}

Recipe FftTunable::with_defaults(const Recipe& recipe) const {
  Recipe whole = recipe;
  for (const Strategy* strategy : all_strategies()) whole = strategy->with_defaults(whole);
  return whole;
}

// All of this comes before cuFFT is asked anything, which may take half a second.
std::optional<Recipe> FftTunable::first_guess(const std::vector<Recipe>& seeds, std::size_t others) {
  if (!is_on_device(problem()) || task_.shows_tiles) return std::nullopt;
  planner_->limits = limits_of(options_.device);
  std::optional<Recipe> guess = planner_->guess(outline());
  std::vector<Recipe> first{planner_->plain(outline())};
  if (guess) first.insert(first.begin(), *guess);
  {
    const BackgroundWork::Urgency urgency(cost_of(problem()));
    guesses_ = start(first);
  }
  start({seeds.begin(), seeds.begin() + static_cast<std::ptrdiff_t>(std::min(seeds.size(), others))});
  if (others == 0) return guess;
  // Ranking these takes longer than all of the above.
  std::vector<Recipe> ours = planner_->offers(outline(), true);
  ours.resize(std::min(ours.size(), others));
  std::ranges::move(start(ours), std::back_inserter(guesses_));
  return guess;
}

double FftTunable::floor_ms() const {
  return copy_floor_ms(sample(), planner_->limits, 8) * bytes() / static_cast<double>(bytes_moved(sample()));
}

// A sweep's arrays come again and again, so a graph would be timed at a speed that new arrays do not get.
Recipe FftTunable::candidate_for(const Recipe& seed) const {
  if (!uses_graph(seed)) return seed;
  const Recipe untiled = without(seed, kTileWords);
  return planner_->memory(search(), untiled) <= search().room ? untiled
                                                              : Recipe(seed).set("launch", "direct");
}

// cuFFT may take half a second to plan what it has not planned before.
bool FftTunable::is_slow_to_prepare(const Recipe& recipe) const {
  return is_on_device(problem()) &&
         (is_patient(recipe) || (recipe.has("tile") && cufft_strategy().claims(recipe)));
}

bool FftTunable::could_win(const Recipe& recipe, const std::vector<Timing>& timings) const {
  return !is_slow_to_prepare(recipe) || could_catch_up(recipe, timings);
}

// Placement, direction, scaling and a pipeline's work change the ends of a kernel, and seldom which is best.
std::vector<std::string> FftTunable::related_families() const {
  if (!is_on_device(problem())) return {};
  Problem member = core_of(problem());
  member.batch = 1;
  std::vector<std::string> families;
  for (const Norm norm : {problem().fft().norm, Norm::none}) {
    for (const Direction direction : {problem().fft().direction, Direction::forward, Direction::inverse}) {
      for (const bool inplace : {problem().inplace, !problem().inplace}) {
        member.norm = norm;
        member.direction = direction;
        member.inplace = inplace;
        try {
          if (std::ranges::count(families, member.text()) == 0) families.push_back(member.text());
        } catch (const InputError&) {
          continue;  // not every problem can be laid out both ways
        }
      }
    }
  }
  std::erase(families, key().family);
  return families;
}

bool FftTunable::accepts(const Recipe& recipe) const {
  return planner_->accepts(problem(), recipe) && (!task_.shows_tiles || keeps_layout(problem(), recipe));
}

std::optional<Recipe> FftTunable::borrow(const Recipe& recipe, std::int64_t its_batch) const {
  // Its chunks would be too small.
  if (problem().any_size && its_batch < most_members(problem()) && unfused_strategy().claims(recipe))
    return std::nullopt;
  const bool is_unwieldy =
      uses_graph(recipe) && Tiling::of(problem(), recipe).count(problem().batch()) > kMostTilesInGraph;
  return is_unwieldy ? std::nullopt : std::optional(recipe);
}

Footprint FftTunable::footprint(const Recipe& recipe) const {
  const std::shared_ptr<Transform> root = planner_->make(problem(), recipe);
  return root->takes_taps() ? footprint_of(problem(), *root, nullptr) : with_filters(root->footprint());
}

std::size_t FftTunable::memory(const Recipe& recipe) const {
  return task_.charge_for_plan(footprint(recipe));
}

void FftTunable::prefetch(const std::vector<Recipe>& recipes) { planner_->prefetch(start(recipes)); }

Transform::Children FftTunable::start(const std::vector<Recipe>& recipes) {
  Transform::Children transforms;
  for (const Recipe& recipe : recipes) {
    // Each starts at once, so that the first compiles while the rest are being worked out.
    if (planner_->accepts(sample(), recipe))
      transforms.emplace_back(planner_->make(sample(), recipe))->prefetch();
  }
  return transforms;
}

bool FftTunable::is_ready(const Recipe& recipe) const {
  return !planner_->accepts(sample(), recipe) || planner_->make(sample(), recipe)->is_ready();
}

void FftTunable::before_tuning() {
  const Description& part = sample();
  if (!is_on_device(part) && array_bytes(part) > kLargestHostSample) {
    throw OutOfMemory("a sample to tune on", array_bytes(part), kLargestHostSample);
  }
  if (sweep_bytes(part) > budget()) throw OutOfMemory("a sample to tune on", sweep_bytes(part), budget());
  arrays_.emplace(part, stream_, options_.allocator, copies_of(part));
}

void FftTunable::after_tuning() noexcept {
  verifier_.reset();
  arrays_.reset();
  candidate_.reset();
  filter_.reset();
  taps_ = {};
  scratch_ = {};
}

void FftTunable::use_stream(cudaStream_t stream) noexcept {
  stream_ = stream;
  if (arrays_) arrays_->use_stream(stream);
}

void FftTunable::prepare(const Recipe& recipe) {
  if (arrays_) return prepare_trial(recipe);
  const std::size_t tables = footprint(recipe).tables;
  if (tables > budget()) throw OutOfMemory("the tables of " + problem().text(), tables, budget());
  const std::shared_ptr<Transform> chosen = planner_->make(problem(), recipe);
  planner_->make_room(*chosen, 0);
  if (install_) install_(chosen);
}

void FftTunable::prepare_trial(const Recipe& recipe) {
  check(cudaStreamSynchronize(stream_), "the previous candidate failed");
  candidate_ = planner_->make(sample(), recipe);
  prepare_taps_for(*candidate_);
  const bool has_filter = Verification(problem()).brings_filter;
  const Footprint beside = has_filter ? search().beside : Footprint{};
  const Footprint bytes = candidate_->footprint().with(beside);
  const std::size_t room = budget() - sweep_bytes(sample());
  if (bytes.total() > room) throw OutOfMemory("beside the arrays to tune on, it", bytes.total(), room);
  if (scratch_.size() < bytes.scratch || scratch_.size() + bytes.tables > room) scratch_ = {};
  // The baseline is timed again and again, and cuFFT can take half a second to plan it.
  planner_->make_room(*candidate_, room - std::max(scratch_.size(), bytes.scratch) - beside.tables,
                      recipe == baseline());
  if (scratch_.size() < bytes.scratch) scratch_ = DeviceBuffer(bytes.scratch, options_.allocator);
  candidate_->load();
  if (has_filter) {
    if (!filter_)
      filter_.emplace(problem(), options_.allocator, plain_filter_transform(problem(), *planner_));
    filter_->set(arrays_->write_filter(), {.scratch = scratch_.data(), .stream = stream_});
  }
  // Earlier candidates may have left nothing finite. Borrowing has the arrays refilled.
  if (!headroom_of(sample()).is_sure) arrays_->borrow();
  // An earlier winner may have a graph, which each copy of the arrays must first earn.
  const int warm_runs = uses_graph(recipe) ? 2 * arrays_->copies() : 0;
  for (int i = 0; i < warm_runs; ++i) apply(recipe, stream_);
  arrays_->reserve(arrays_->most_runs() / 2);
}

bool FftTunable::prepare_taps_for(const Transform& candidate) {
  if (!candidate.takes_taps() || taps_.size() > 0) return false;
  const Tensor given = given_filter(sample());
  const std::shared_ptr<Transform> forward = plain_filter_transform(sample(), *planner_);
  const Footprint bytes = forward->footprint().with({bytes_of(given), 0});
  const std::size_t room = budget() - sweep_bytes(sample());
  if (bytes.total() > room)
    throw OutOfMemory("beside the arrays to tune on, its filter", bytes.total(), room);
  verifier_.reset();  // it expects the result of other spectra
  scratch_ = {};
  planner_->make_room(*forward, room - bytes.total());
  scratch_ = DeviceBuffer(bytes.scratch, options_.allocator);
  forward->load();
  taps_ = DeviceBuffer(bytes_of(given), options_.allocator);
  const auto count = static_cast<std::int64_t>(bytes_of(given) / bytes_of(given.type.storage));
  noise::launch_fill({taps_.data(), given.type.storage, count}, {-1, 1.5}, stream_);
  void* const spectra = const_cast<void*>(arrays_->release().operands->filter);
  forward->run({taps_.data(), spectra, given.shape[kBatchDim], scratch_.data(), stream_});
  check(cudaStreamSynchronize(stream_), "transforming a trial's filter");
  return true;
}

void FftTunable::run(ArrayPair arrays, cudaStream_t stream, const Traffic* traffic) const {
  Call call = call_on(arrays, stream);
  if (filter_) call.filter = filter_->kept();
  if (candidate_->takes_taps()) call.filter = taps_.data();
  call.in_at = problem().input().at;
  call.out_at = problem().output().at;
  call.traffic = traffic;
  candidate_->run(call);
}

Call FftTunable::call_on(ArrayPair arrays, cudaStream_t stream) const {
  Call call{arrays.in, arrays.out, sample().batch(), scratch_.data(), stream};
  call.operands = arrays.operands;
  if (arrays.operands != nullptr) call.filter = arrays.operands->filter;
  return call;
}

void FftTunable::prepare_verifier() {
  // Its kernels read and write arrays on the host where they lie.
  Task task{located(sample(), Location::device)};
  const auto room = [this] { return budget() - sweep_bytes(sample()) - candidate_->footprint().tables; };
  task.budget = std::max(room(), scratch_.size());
  const Recipe recipe = *unfused_strategy().shrink(task, planner_->plain(task), *planner_);
  // It may run again beside a later candidate, which has changed the scratch and what is loaded.
  const std::shared_ptr<Transform> reference = planner_->make(task.problem, recipe);
  const auto make_ready = [this, room, reference] {
    if (const std::size_t bytes = reference->footprint().scratch; scratch_.size() < bytes) {
      if (bytes > room()) throw OutOfMemory("beside the arrays to tune on, its reference", bytes, room());
      check(cudaStreamSynchronize(stream_), "the candidate failed");
      scratch_ = {};
      scratch_ = DeviceBuffer(bytes, options_.allocator);
    }
    reference->load();
  };
  make_ready();
  const auto run_reference = [this, make_ready, reference](ArrayPair arrays) {
    make_ready();
    reference->run(call_on(arrays, stream_));
  };
  verifier_.emplace(*arrays_, run_reference, options_.allocator);
}

void FftTunable::apply(const Recipe& /*recipe*/, cudaStream_t stream) { run(arrays_.value().next(), stream); }

std::optional<std::string> FftTunable::verify(const Recipe& recipe, cudaStream_t /*stream*/) {
  return find_flaw(recipe).finish();
}

Steps<std::optional<std::string>> FftTunable::find_flaw(const Recipe& recipe) {
  const std::function<void(ArrayPair)> transform = [this](ArrayPair arrays) { run(arrays, stream_); };
  if (!Verification(problem()).needs_reference) {
    const CheckResult result =
        co_await verifying_transform(arrays_.value(), transform, Rigour::full, options_.allocator);
    co_return result.fault;
  }
  if (!verifier_) {
    prepare_verifier();
    co_await kPause;
  }
  const bool can_tell = co_await verifier_->can_tell();
  if (!can_tell && (!unfused_strategy().claims(recipe) || recipe.has("fuses")))
    co_return "it cannot be checked: the expressions give nothing finite on any trial input";
  const CheckResult result = co_await verifier_->check(transform);
  co_return result.fault;
}

double FftTunable::time_scale(const Recipe& recipe) const {
  const double share =
      static_cast<double>(member_count(problem().fft())) / static_cast<double>(member_count(sample().fft()));
  if (is_on_device(problem()) || recipe.value_or("streams", 1) == 1) return share;
  // Overlapped tiles take about one tile's time to fill and drain, however many follow.
  const auto tiles = static_cast<double>(
      Tiling(sample(), Tiling::of(problem(), recipe).dim(), recipe["tile"]).count(sample().batch()));
  return (share * tiles + 1) / (tiles + 1);
}

Planner planner_for(const Options& options, Clocks clocks) {
  return {all_strategies(), limits_of(options.device, clocks), cubin_store(resolve(options)),
          options.allocator};
}

bool tunes_filter(const Description& problem) {
  return has_signal_filter(problem) && !Verification(problem).brings_filter;
}

std::shared_ptr<Transform> plain_filter_transform(const Description& problem, Planner& planner) {
  const Task task{filter_problem(problem)};
  return planner.make(task.problem, planner.plain(task));
}

double copy_floor_ms(const Description& problem, const DeviceLimits& limits, std::size_t l2_multiple) {
  // Strides and expressions may touch less memory than their elements would take.
  const bool moves_all =
      !has_expressions(problem) && is_on_device(problem) && unusual_strides(problem, Side::input).empty();
  return moves_all ? copy_ms(problem, limits, l2_multiple) : 0;
}

double cost_of(const Description& problem) {
  constexpr double kFlopsPerByte = 8;
  constexpr double kLaunchBytes = 16 * kMiB;
  return kLaunchBytes + static_cast<double>(bytes_moved(problem)) + flops_of(problem) / kFlopsPerByte;
}

std::size_t budget_of(const Options& options) {
  return budget_for(options.device, resolve(options), options.allocator.get());
}

std::unique_ptr<Tunable> tunable_for(const Description& problem, const Options& options) {
  return std::make_unique<FftTunable>(Task{problem}, options);
}

std::string fft_versions(const Description& problem) {
  std::string words = "libcufft=" + std::to_string(cufft_version());
  for (const Strategy* strategy : all_strategies()) {
    const int version = strategy->version(problem);
    if (version != 0) words.append(" ").append(strategy->name()).append("=").append(std::to_string(version));
  }
  return words;
}

}  // namespace fftune::detail
