#include "mpi/distributed/tunable.hpp"

#include <algorithm>
#include <array>

#include "device/cuda.hpp"
#include "fftune/tunable.hpp"
#include "graph/layout.hpp"
#include "mpi/distributed/trial.hpp"
#include "mpi/together.hpp"
#include "runtime/config/log.hpp"
#include "tune/narrowing.hpp"

namespace fftune::mpi::detail {
namespace {

constexpr std::int64_t kMostChunks = 1 << 16;
constexpr std::int64_t kMostTileKib = 1 << 20;
constexpr std::int64_t kUsualTileKib = 16 << 10;

Recipe recipe_of(bool is_collective, std::int64_t chunks, std::int64_t tile_kib) {
  return Recipe()
      .set("exchange", is_collective ? "collective" : "pairwise")
      .set(kChunksWord, chunks)
      .set(kTileWord, tile_kib);
}

Method method_of(const Recipe& recipe) {
  return {recipe.word("exchange") == "collective", recipe[kChunksWord],
          static_cast<std::size_t>(recipe[kTileWord]) << 10};
}

/// Such as `Open MPI v4.1.4`.
std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  check_mpi(MPI_Get_library_version(text.data(), &length), "MPI_Get_library_version");
  std::string version = text.data();
  std::ranges::replace(version, '\t', ' ');
  return version.substr(0, version.find_first_of(",\n"));
}

/// The steps of a sweep that take all ranks. The first rank orders each, and the others serve.
class Crew {
 public:
  enum class Action : std::uint8_t { allocate, prepare, execute, verify, release, dismiss };

  Crew(SlabTransform& transform, cudaStream_t stream) : transform_(transform), stream_(stream) {}

  /// Gives the fault that Action::verify found.
  std::optional<std::string> order(Action action, Method method = {}) {
    return carry_out(broadcast({action, method}));
  }

  void serve() {
    for (Order next = broadcast({}); next.action != Action::dismiss; next = broadcast({})) {
      try {
        carry_out(next);
      } catch (const std::exception& error) {
        core::log(core::LogLevel::debug, error.what());  // the first rank has it too, and decides
      }
    }
  }

 private:
  struct Order {
    Action action = Action::dismiss;
    Method method;
  };

  Order broadcast(Order order) const {
    check_mpi(MPI_Bcast(&order, sizeof order, MPI_BYTE, 0, transform_.ranks()), "MPI_Bcast");
    return order;
  }

  std::optional<std::string> carry_out(const Order& order) {
    const auto execute = [this] { transform_.execute(slabs_->in(), slabs_->out(), stream_); };
    if (order.action == Action::verify) return slabs_->check(execute).fault;
    if (order.action == Action::execute) execute();
    if (order.action == Action::prepare) prepare(order.method);
    if (order.action == Action::release) slabs_.reset();
    if (order.action == Action::allocate) {
      slabs_.emplace(transform_.ranks(), transform_.geometry(), transform_.device(), stream_,
                     transform_.spare_bytes());
    }
    return std::nullopt;
  }

  void prepare(Method method) {
    on_all(transform_.ranks(), [&] {
      const std::size_t needed = transform_.memory(method) + (slabs_ ? slabs_->bytes() : 0);
      if (needed > transform_.spare_bytes())
        throw OutOfMemory("the exchange", needed, transform_.spare_bytes());
    });
    transform_.prepare(method);
  }

  SlabTransform& transform_;
  cudaStream_t stream_;
  std::optional<TrialSlabs> slabs_;
};

/// Lives on the first rank. An execution ends only when all ranks are done, so its time is the slowest's.
class ExchangeTunable final : public Tunable {
 public:
  ExchangeTunable(const SlabTransform& transform, Crew& crew) : transform_(transform), crew_(crew) {}

  void set_conditions(const Conditions& conditions) override { narrowing_ = conditions.narrowing; }

  Key key() const override {
    const Device& device = transform_.device();
    const bool takes_device_pointers = device.is_gpu() && device.is_open_to_mpi(false);
    return {.problem = "distributed " + geometry_.text() + " " + transform_.arrangement().text +
                       (takes_device_pointers ? " device-pointers" : ""),
            .version = "distributed=1 " + mpi_version(),
            .uses_link = device.is_gpu()};
  }

  // Listed, so that a sweep with little time has tried the most different ones.
  Space space() const override {
    Space space;
    for (const std::int64_t chunks : core::narrowed_values_or(narrowing_, kChunksWord, chunk_counts())) {
      for (const std::int64_t kib : core::narrowed_values_or(narrowing_, kTileWord, tile_sizes(chunks))) {
        for (const bool is_collective : {false, true}) {
          const Recipe recipe = recipe_of(is_collective, chunks, kib);
          if (accepts(recipe)) space.list(recipe);
        }
      }
    }
    return space;
  }

  std::optional<Recipe> baseline() const override { return recipe_of(false, 1, tile_sizes(1).front()); }

  bool accepts(const Recipe& recipe) const override {
    try {
      const std::int64_t chunks = recipe[kChunksWord];
      const std::int64_t kib = recipe[kTileWord];
      const std::int64_t least_kib = transform_.device().is_gpu() ? 1 : 0;
      return chunks >= 1 && chunks <= kMostChunks && kib >= least_kib && kib <= kMostTileKib &&
             (recipe == recipe_of(false, chunks, kib) || recipe == recipe_of(true, chunks, kib));
    } catch (const InputError&) {
      return false;
    }
  }

  // Any other narrowing is for the local plans, which have obeyed it.
  Recipe with_defaults(const Recipe& recipe) const override {
    Recipe full = recipe;
    for (const Parameter& parameter : narrowing_) {
      if (!full.has(parameter.name)) full.set(parameter.name, parameter.values.front());
    }
    return full;
  }

  std::size_t memory(const Recipe& recipe) const override { return transform_.memory(method_of(recipe)); }
  void prepare(const Recipe& recipe) override { crew_.order(Crew::Action::prepare, method_of(recipe)); }
  void apply(const Recipe& /*recipe*/, cudaStream_t /*stream*/) override {
    crew_.order(Crew::Action::execute);
  }
  void before_tuning() override { crew_.order(Crew::Action::allocate); }
  void after_tuning() noexcept override { crew_.order(Crew::Action::release); }
  std::optional<std::string> verify(const Recipe& /*recipe*/, cudaStream_t /*stream*/) override {
    return crew_.order(Crew::Action::verify);
  }

 private:
  std::vector<std::int64_t> chunk_counts() const {
    std::vector<std::int64_t> counts{1, 4, 16, 2, 8};
    std::erase_if(counts, [this](std::int64_t count) { return count > geometry_.most(Split::rows); });
    return counts;
  }

  /// In KiB, the usual one first. Of those that hold all of a chunk's messages, one is enough.
  std::vector<std::int64_t> tile_sizes(std::int64_t chunks) const {
    const auto chunk_kib = static_cast<std::int64_t>(geometry_.own_bytes(Split::rows) >> 10) / chunks;
    std::vector<std::int64_t> sizes;
    if (!transform_.device().is_gpu()) sizes.push_back(0);
    sizes.push_back(kUsualTileKib);
    for (const std::int64_t smaller : {kUsualTileKib / 8, kUsualTileKib / 64}) {
      if (smaller < chunk_kib) sizes.push_back(smaller);
    }
    if (kUsualTileKib < chunk_kib) sizes.push_back(8 * kUsualTileKib);
    return sizes;
  }

  const SlabTransform& transform_;
  const Geometry& geometry_ = transform_.geometry();
  Crew& crew_;
  std::vector<Parameter> narrowing_;
};

std::size_t least_spare_bytes(const SlabTransform& transform) {
  std::uint64_t bytes = transform.spare_bytes();
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_UINT64_T, MPI_MIN, transform.ranks()),
            "MPI_Allreduce");
  return bytes;
}

}  // namespace

TuneResult tune_exchange(SlabTransform& transform, Options options, cudaStream_t stream) {
  std::optional<core::DeviceGuard> guard;
  on_all(transform.ranks(), [&] { guard.emplace(transform.ordinal()); });
  options.device = transform.ordinal();
  options.memory = MemoryLimit::bytes(least_spare_bytes(transform));
  const bool leads = transform.geometry().rank() == 0;
  Crew crew(transform, stream);
  TuneResult result;
  FirstFailure failure;
  if (leads) {
    ExchangeTunable tunable(transform, crew);
    failure.attempt([&] { result = fftune::tune(tunable, options, stream); });
    crew.order(Crew::Action::dismiss);
  } else {
    crew.serve();
  }
  failure.share(transform.ranks());

  const Message words =
      exchange(transform.ranks(), [&] { return leads ? result_message(result) : Message{}; })[0];
  if (!leads) result = result_in(words);
  result.workspace_bytes = transform.held_bytes() + transform.memory(method_of(result.recipe));
  return result;
}

}  // namespace fftune::mpi::detail
