#include "emulator.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <list>
#include <stdexcept>

#include "fft/kernels/lower/source.hpp"

namespace fftune::test {
namespace {

/// A copy of some bytes that ends where accessible memory does.
class FencedCopy {
 public:
  explicit FencedCopy(const Bytes& bytes)
      : size_(bytes.size()), mapped_(kernels::ceil_div(size_, kFence) * kFence + kFence) {
    start_ = static_cast<std::byte*>(
        mmap(nullptr, mapped_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (start_ == MAP_FAILED || mprotect(end(), kFence, PROT_NONE) != 0) throw std::bad_alloc();
    std::copy(bytes.begin(), bytes.end(), data());
  }
  ~FencedCopy() { munmap(start_, mapped_); }
  FencedCopy(const FencedCopy&) = delete;
  FencedCopy& operator=(const FencedCopy&) = delete;

  std::byte* data() const { return end() - size_; }
  Bytes bytes() const { return {data(), end()}; }

 private:
  static constexpr std::size_t kFence = 1 << 20;

  std::byte* end() const { return start_ + mapped_ - kFence; }

  std::size_t size_;
  std::size_t mapped_;
  std::byte* start_;
};

constexpr std::byte kNanByte{0xff};

std::string entry_name(std::size_t program, std::size_t launch, bool spare) {
  return (spare ? "spare_" : "run_") + std::to_string(program) + '_' + std::to_string(launch);
}

std::string entry_source(std::span<const passes::LoweredKernel> specs, const std::string& name) {
  const passes::Entry entry = passes::entry_of(specs, "Config_" + name);
  const passes::Variant& variant = specs.front().variant;
  return fmt::format(
      "{}extern \"C\" [[gnu::visibility(\"default\")]] void {}(const void* arguments, unsigned grid) {{\n"
      "  fftune::emulator::launch([](const void* all) {{ {}(*static_cast<const {}*>(all)); }},\n"
      "                           arguments, {{{}, {}, grid, {}, {}}});\n}}\n",
      entry.configs, name, entry.body, entry.arguments, variant.block, variant.cluster, shared_bytes(specs),
      specs.size() > 1);
}

std::string library_source(const std::vector<passes::Program>& programs) {
  std::string source =
      "#include \"emulator/platform.hpp\"\n#include \"fft/kernels/device/pipeline.cuh\"\n"
      "#include \"fft/kernels/device/join.cuh\"\nusing namespace fftune::kernels;\n";
  for (std::size_t p = 0; p < programs.size(); ++p) {
    for (std::size_t l = 0; l < programs[p].launches.size(); ++l) {
      const auto specs = programs[p].specs_of(l);
      source += entry_source(specs, entry_name(p, l, false));
      if (needs_aligned_pairs(specs))
        source += entry_source(for_any_alignment(specs), entry_name(p, l, true));
    }
  }
  return source;
}

Bytes tables_of(const passes::Program& program) {
  Bytes tables(program.table_bytes, kNanByte);
  std::size_t start = 0;
  for (const passes::LoweredKernel& launch : program.specs) {
    for (const auto& [table, offset] : launch.pass.tables.entries()) {
      const std::string contents = passes::table_contents(table, launch.pass.precision);
      if (contents.size() != passes::table_bytes(table, launch.pass.precision)) {
        throw std::logic_error(passes::table_name(table, launch.pass.precision) + " has the wrong size");
      }
      std::memcpy(&tables[start + offset], contents.data(), contents.size());
    }
    start += launch.pass.tables.bytes();
  }
  return tables;
}

}  // namespace

Emulator::Emulator(std::vector<passes::Program> programs) : programs_(std::move(programs)) {
  std::string folder = std::filesystem::temp_directory_path() / "fftune-emulator-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot create " + folder);
  const std::string path = folder + "/kernels.so";
  const std::string command =
      FFTUNE_EMULATOR_COMPILER " -shared -fPIC -fvisibility=hidden -x c++ - -o '" + path + "'";
  std::FILE* compiler = popen(command.c_str(), "w");
  if (compiler == nullptr) throw std::runtime_error("cannot start " + command);
  std::fputs(library_source(programs_).c_str(), compiler);
  void* library = pclose(compiler) == 0 ? dlopen(path.c_str(), RTLD_NOW) : nullptr;
  std::filesystem::remove_all(folder);
  if (library == nullptr) throw std::runtime_error("the kernels did not build: " + command);
  library_.reset(library, dlclose);
}

void Emulator::run(std::size_t program, Arrays& arrays, std::int64_t batch) const {
  const passes::Program& own = programs_.at(program);
  const FencedCopy in(arrays.in);
  const FencedCopy out(arrays.out);
  const FencedCopy filter(arrays.filter_spectrum);
  const FencedCopy scratch(Bytes(own.scratch_bytes, kNanByte));
  const FencedCopy tables(tables_of(own));
  std::list<FencedCopy> named;
  detail::OperandValues operands;
  std::ranges::transform(arrays.named, operands.arrays.begin(),
                         [&](const Bytes& bytes) { return named.emplace_back(bytes).data(); });
  std::ranges::copy(arrays.scalars, operands.scalars.begin());
  std::list<FencedCopy> more;
  std::ranges::transform(arrays.more_outputs, operands.more_outputs.begin(),
                         [&](const Bytes& bytes) { return more.emplace_back(bytes).data(); });
  const passes::Buffers buffers{in.data(),
                                arrays.out.empty() ? in.data() : out.data(),
                                scratch.data(),
                                tables.data(),
                                filter.data(),
                                &operands,
                                {},
                                arrays.actual};
  for (const std::span<std::byte> output : outputs_to_clear(own, buffers, batch))
    std::ranges::fill(output, std::byte{});
  for (std::size_t l = 0; l < own.launches.size(); ++l) {
    using Entry = void (*)(const void*, unsigned);
    passes::LaunchArguments arguments(own, l, buffers, batch);
    std::ranges::fill(arguments.counters(), std::byte{});
    const std::string name = entry_name(program, l, arguments.needs_spare());
    reinterpret_cast<Entry>(dlsym(library_.get(), name.c_str()))(arguments.parameter(), arguments.grid());
  }
  arrays.in = in.bytes();
  arrays.out = out.bytes();
  std::ranges::transform(more, arrays.more_outputs.begin(), &FencedCopy::bytes);
}

}  // namespace fftune::test
