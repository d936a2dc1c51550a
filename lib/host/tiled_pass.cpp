#include <algorithm>
#include <cstring>

#include "host/fftw.hpp"
#include "host/lines.hpp"
#include "host/pass.hpp"

namespace fftune::detail::host {
namespace {

constexpr std::int64_t kCacheLine = 64;
constexpr std::int64_t kPageBytes = 4096;

/// Distances in bytes.
struct Spacing {
  std::int64_t element = 0;
  std::int64_t line = 0;
};

template <std::size_t kBytes>
void copy_elements(const std::byte* from, Spacing source, std::byte* to, Spacing target, std::int64_t length,
                   std::int64_t lines) {
  if (source.element == kBytes && target.element == kBytes) {
    for (std::int64_t line = 0; line < lines; ++line)
      std::memcpy(to + line * target.line, from + line * source.line, length * kBytes);
    return;
  }
  // The inner loop goes the way that is denser in the array, whichever side that is.
  if (std::max(source.element, target.element) > std::min(source.line, target.line) && lines > 1) {
    std::swap(source.element, source.line);
    std::swap(target.element, target.line);
    std::swap(length, lines);
  }
  // The CPU does not foresee short runs that are far apart.
  constexpr std::int64_t kAhead = 4;
  const bool reads_runs = source.element == kBytes && source.line > kPageBytes / 2;
  const bool writes_runs = target.element == kBytes && target.line > kPageBytes / 2;
  const std::int64_t run_bytes = std::min<std::int64_t>(length * kBytes, kPageBytes / 2);
  for (std::int64_t line = 0; line < lines; ++line) {
    for (std::int64_t at = 0; line + kAhead < lines && at < run_bytes; at += kCacheLine) {
      if (reads_runs) __builtin_prefetch(from + (line + kAhead) * source.line + at);
      if (writes_runs) __builtin_prefetch(to + (line + kAhead) * target.line + at, 1);
    }
    for (std::int64_t i = 0; i < length; ++i) {
      std::memcpy(to + line * target.line + i * target.element,
                  from + line * source.line + i * source.element, kBytes);
    }
  }
}

auto copier_for(std::int64_t element_bytes) {
  if (element_bytes == 4) return copy_elements<4>;
  return element_bytes == 8 ? copy_elements<8> : copy_elements<16>;
}

/// Bytes between the lines of a buffer: an odd number of cache lines, so that columns spread over the sets.
std::int64_t buffer_pitch(const PassSpec& spec, const Dim& along, Precision precision) {
  const std::int64_t bytes =
      std::min(along.ilength, along.olength) *
      static_cast<std::int64_t>(std::max(spec.from_parts(), spec.to_parts()) * scalar_bytes(precision));
  return ((bytes + kCacheLine - 1) / kCacheLine | 1) * kCacheLine;
}

PassSpec one_packed_line(const PassSpec& spec, Dim along) {
  along.istride = along.ostride = 1;
  return {.kind = spec.kind, .inverse = spec.inverse, .dims = {along}};
}

template <typename Real>
class TiledPass final : public HostPass {
 public:
  TiledPass(const PassSpec& spec, Precision precision, std::int64_t width)
      : lines_(spec.dims, width),
        overwrites_(spec.kind == Kind::c2r),
        plan_(one_packed_line(spec, lines_.along()), precision, {.overwrites = overwrites_}),
        from_bytes_(static_cast<std::int64_t>(spec.from_parts() * sizeof(Real))),
        to_bytes_(static_cast<std::int64_t>(spec.to_parts() * sizeof(Real))),
        pitch_(buffer_pitch(spec, lines_.along(), precision)),
        scale_(static_cast<Real>(spec.scale)) {}

  void run(const PassArguments& arguments) override {
    const auto run_tiles = [this, &arguments](int worker, std::int64_t first, std::int64_t last) {
      std::byte* buffer = arguments.buffers + 2 * lines_.width() * pitch_ * worker;
      for (std::int64_t i = first; i < last; ++i) {
        const LineTile tile = lines_.tile(i, arguments.members);
        run_tile(arguments.from + tile.from * from_bytes_, arguments.to + tile.to * to_bytes_, tile.lines,
                 buffer);
      }
    };
    arguments.workers->run(lines_.tile_count(arguments.members), run_tiles);
  }

 private:
  static bool suits_fftw(const std::byte* start, Spacing spacing, std::int64_t element_bytes,
                         std::int64_t lines) {
    return spacing.element == element_bytes && is_simd_aligned(start) &&
           (lines == 1 || is_simd_aligned(start + spacing.line));
  }

  void run_tile(const std::byte* from, std::byte* to, std::int64_t lines, std::byte* buffer) const {
    const Dim& along = lines_.along();
    Spacing source{along.istride * from_bytes_, lines_.across().istride * from_bytes_};
    const Spacing target{along.ostride * to_bytes_, lines_.across().ostride * to_bytes_};
    if (overwrites_ || from == to || !suits_fftw(from, source, from_bytes_, lines)) {
      copier_for(from_bytes_)(from, source, buffer, {from_bytes_, pitch_}, along.ilength, lines);
      from = buffer;
      source.line = pitch_;
    }
    if (suits_fftw(to, target, to_bytes_, lines)) return transform(from, source.line, to, target.line, lines);
    std::byte* results = buffer + lines_.width() * pitch_;
    transform(from, source.line, results, pitch_, lines);
    copier_for(to_bytes_)(results, {to_bytes_, pitch_}, to, target, along.olength, lines);
  }

  void transform(const std::byte* from, std::int64_t from_pitch, std::byte* to, std::int64_t to_pitch,
                 std::int64_t lines) const {
    const std::int64_t parts = lines_.along().olength * to_bytes_ / static_cast<std::int64_t>(sizeof(Real));
    for (std::int64_t line = 0; line < lines; ++line) {
      auto* result = reinterpret_cast<Real*>(to + line * to_pitch);
      plan_.execute(from + line * from_pitch, result);
      if (scale_ != 1) std::for_each_n(result, parts, [scale = scale_](Real& part) { part *= scale; });
    }
  }

  Lines lines_;
  bool overwrites_;  ///< FFTW's fast c2r destroys its input, so it gets a copy
  FftwPlan plan_;
  std::int64_t from_bytes_;
  std::int64_t to_bytes_;
  std::int64_t pitch_;
  Real scale_;
};

}  // namespace

std::unique_ptr<HostPass> make_tiled_pass(const PassSpec& spec, Precision precision, std::int64_t width) {
  if (precision == Precision::f32) return std::make_unique<TiledPass<float>>(spec, precision, width);
  return std::make_unique<TiledPass<double>>(spec, precision, width);
}

std::size_t tile_buffer_bytes(const PassSpec& spec, Precision precision, std::int64_t width) {
  const Lines lines(spec.dims, width);
  return static_cast<std::size_t>(2 * lines.width() * buffer_pitch(spec, lines.along(), precision));
}

}  // namespace fftune::detail::host
