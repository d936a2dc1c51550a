#include "fft/strategies/cufft/runner.hpp"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "device/bytes.hpp"
#include "device/cuda.hpp"
#include "device/stream_ordered.hpp"
#include "fft/copy/kernels.hpp"
#include "fft/strategies/cufft/api.hpp"
#include "fftune/error.hpp"

namespace fftune::detail {
namespace {

cufftType cufft_type(const StridedFft& fft) {
  const bool single = fft.precision == Precision::f32;
  if (fft.kind == Kind::c2c) return single ? CUFFT_C2C : CUFFT_Z2Z;
  if (fft.kind == Kind::r2c) return single ? CUFFT_R2C : CUFFT_D2Z;
  return single ? CUFFT_C2R : CUFFT_Z2D;
}

/// Calls cufftMakePlanMany64 or cufftGetSizeMany64, which take the same arguments. Gives the work size.
std::size_t describe_to(decltype(CufftApi::make_plan) call, const CufftHandle& handle, CufftLayout layout,
                        std::int64_t repeats) {
  // Partial batches are not worth the wait.
  if (layout.is_patient && repeats == layout.repeat.length) {
    if (cufft_api().set_property == nullptr) throw DeviceError("this cuFFT has no patient JIT");
    check_cufft(cufft_api().set_property(handle.get(), NVFFT_PLAN_PROPERTY_INT64_PATIENT_JIT, 1),
                "asking for cuFFT's patient JIT");
  }
  const bool basic = layout.inembed.empty();
  std::size_t work_bytes = 0;
  check_cufft(call(handle.get(), static_cast<int>(layout.n.size()), layout.n.data(),
                   basic ? nullptr : layout.inembed.data(), layout.istride, layout.repeat.istride,
                   basic ? nullptr : layout.onembed.data(), layout.ostride, layout.repeat.ostride,
                   cufft_type(layout.fft), repeats, &work_bytes),
              "planning with cuFFT");
  return work_bytes;
}

using Signature = std::vector<long long>;

Signature signature_of(const CufftLayout& layout, std::int64_t repeats) {
  int device = 0;
  check(cudaGetDevice(&device), "cudaGetDevice");
  Signature key{device,         cufft_type(layout.fft), layout.is_patient ? layout.repeat.length : 0,
                repeats,        layout.istride,         layout.repeat.istride,
                layout.ostride, layout.repeat.ostride,  std::ssize(layout.n)};
  for (const auto* part : {&layout.n, &layout.inembed, &layout.onembed}) {
    key.insert(key.end(), part->begin(), part->end());
  }
  return key;
}

/// Null unless the thread is planning ahead.
thread_local PlanningAhead::Pieces* planned_ahead = nullptr;

std::unique_ptr<CufftPiece> make_piece(const CufftLayout& layout, std::int64_t repeats) {
  if (planned_ahead != nullptr) {
    if (auto found = planned_ahead->extract(signature_of(layout, repeats))) return std::move(found.mapped());
  }
  auto piece = std::make_unique<CufftPiece>();
  piece->work_bytes = describe_to(cufft_api().make_plan, piece->handle, layout, repeats);
  return piece;
}

/// Asking costs about as much as planning, and a sweep asks the same many times.
std::size_t work_size(const CufftLayout& layout, std::int64_t repeats) {
  constexpr std::size_t kMaxRemembered = 4096;
  // The halves of a convolution, and its filters. A search for a tile that fits would hold many more.
  constexpr std::size_t kMostAhead = 3;
  static std::mutex mutex;
  // Never destroyed: plans may be made while statics are.
  static auto& known = *new std::map<Signature, std::size_t>;
  const Signature key = signature_of(layout, repeats);
  {
    const std::lock_guard lock(mutex);
    if (const auto found = known.find(key); found != known.end()) return found->second;
  }
  std::size_t bytes = 0;
  if (planned_ahead != nullptr && planned_ahead->size() < kMostAhead && repeats == layout.repeat.length) {
    bytes = planned_ahead->emplace(key, make_piece(layout, repeats)).first->second->work_bytes;
  } else {
    bytes = describe_to(cufft_api().get_size, CufftHandle(), layout, repeats);
  }
  const std::lock_guard lock(mutex);
  if (known.size() >= kMaxRemembered) known.clear();
  return known[key] = bytes;
}

/// Every number of repeats that can be asked for is a multiple of this.
std::int64_t smallest_piece(const CufftLayout& layout) { return layout.may_bounce() ? 1 : layout.repeats(1); }

/// In complex numbers for each point: eight is the worst case in cuFFT's manual. It promises no less, but
/// CUDA 13.0 needs at most one for lengths of small primes, unless real rows are odd. Two leave a margin.
std::size_t most_work_bytes(const CufftLayout& layout, std::int64_t repeats) {
  const bool has_odd_reals = layout.fft.kind != Kind::c2c && layout.n.back() % 2 != 0;
  const std::size_t numbers = has_odd_reals || std::ranges::any_of(layout.n, has_large_prime_factor) ? 8 : 2;
  std::size_t bytes = numbers * (2 * scalar_bytes(layout.fft.precision)) * static_cast<std::size_t>(repeats);
  for (const long long length : layout.n) bytes *= static_cast<std::size_t>(length);
  return bytes;
}

/// For the whole batch, and for the smallest piece, which can stand in for all others.
std::size_t work_area_bytes(CufftLayout layout) {
  // Asking about a patient plan takes as long as making it, so it must make do with the usual plan's area.
  layout.is_patient = false;
  const std::size_t whole = work_size(layout, layout.repeat.length);
  const std::int64_t least = smallest_piece(layout);
  if (whole >= most_work_bytes(layout, least)) return aligned_size(whole);
  return aligned_size(std::max(whole, work_size(layout, least)));
}

template <typename In, typename Out, typename... Direction>
cufftResult exec_as(cufftResult (*exec)(cufftHandle, In*, Out*, Direction...), cufftHandle handle,
                    const void* in, void* out, Direction... direction) {
  return exec(handle, static_cast<In*>(const_cast<void*>(in)), static_cast<Out*>(out), direction...);
}

cufftResult exec_fft(const StridedFft& fft, cufftHandle handle, const void* in, void* out) {
  const CufftApi& api = cufft_api();
  const int direction = fft.inverse ? CUFFT_INVERSE : CUFFT_FORWARD;
  switch (cufft_type(fft)) {
    case CUFFT_C2C:
      return exec_as(api.exec_c2c, handle, in, out, direction);
    case CUFFT_Z2Z:
      return exec_as(api.exec_z2z, handle, in, out, direction);
    case CUFFT_R2C:
      return exec_as(api.exec_r2c, handle, in, out);
    case CUFFT_D2Z:
      return exec_as(api.exec_d2z, handle, in, out);
    case CUFFT_C2R:
      return exec_as(api.exec_c2r, handle, in, out);
    default:
      return exec_as(api.exec_z2d, handle, in, out);
  }
}

}  // namespace

CufftHandle::CufftHandle() {
  check_cufft(cufft_api().create(&handle_), "cufftCreate");
  const cufftResult status = cufft_api().set_auto_allocation(handle_, 0);
  if (status != CUFFT_SUCCESS) cufft_api().destroy(handle_);
  check_cufft(status, "cufftSetAutoAllocation");
}

CufftHandle::~CufftHandle() {
  const RelaxedCapture relaxed;
  cufft_api().destroy(handle_);
}

PlanningAhead::PlanningAhead() : outer_(std::exchange(planned_ahead, &pieces_)) {}

PlanningAhead::~PlanningAhead() { planned_ahead = outer_; }

CufftRunner::CufftRunner(CufftLayout layout)
    : layout_(std::move(layout)),
      work_bytes_(work_area_bytes(layout_)),
      bounce_repeats_(layout_.may_bounce() ? layout_.bounce_repeats() : 0) {}

std::size_t CufftRunner::scratch_bytes(const CufftLayout& layout) {
  return work_area_bytes(layout) + aligned_size(layout.bounce_bytes());
}

// cuFFT does not say. Measured with CUDA 13.0: a length with a prime factor above 127 takes up to 5 complex
// numbers a point, and twice that for real data. Other tables are small.
std::size_t CufftRunner::table_bytes() const {
  const std::size_t numbers = layout_.fft.kind == Kind::c2c ? 5 : 10;
  std::size_t bytes = std::size_t{64} << 10;
  for (const long long length : layout_.n) {
    if (has_large_prime_factor(length))
      bytes += numbers * 2 * scalar_bytes(layout_.fft.precision) * static_cast<std::size_t>(length);
  }
  return bytes * pieces_.size();
}

void CufftRunner::plan_for(std::int64_t repeats) {
  if (tried_.contains(repeats)) return;
  const RelaxedCapture relaxed;
  std::unique_ptr<CufftPiece> piece = make_piece(layout_, repeats);
  // cuFFT returns while its twiddles are still queued on the legacy stream. If that is busy, a launch on a
  // non-blocking stream overtakes them and reads an illegal address.
  if (!is_capturing(cudaStreamLegacy)) check(cudaStreamSynchronize(cudaStreamLegacy), "planning with cuFFT");
  // cuFFT may pick a hungrier algorithm for fewer repeats. Smaller pieces then do this one's work.
  const bool fits = piece->work_bytes <= work_bytes_;
  if (!fits && repeats != smallest_piece(layout_)) {
    plan_for(smallest_piece(layout_));
  } else if (!fits && repeats == layout_.repeat.length) {
    throw DeviceError("cuFFT wants a larger work area than it announced");
  } else {
    pieces_.emplace(repeats, std::move(piece));
  }
  tried_.insert(repeats);
}

void CufftRunner::expect(std::span<const std::int64_t> batches) {
  if (settled_) return;
  for (const std::int64_t batch : batches) plan_for(layout_.repeats(batch));
  if (may_misalign()) plan_powers_of_two(bounce_repeats_);
}

// An odd distance between real transforms leaves every other one unaligned.
bool CufftRunner::may_misalign() const {
  const auto real = layout_.fft.kind == Kind::r2c ? &Dim::istride : &Dim::ostride;
  return layout_.may_bounce() && (layout_.repeat.*real % 2 != 0 || layout_.loop.*real % 2 != 0 ||
                                  layout_.fft.dims.front().*real % 2 != 0);
}

void CufftRunner::plan_on_demand(std::int64_t repeats, cudaStream_t stream) {
  if (!joins_pieces_) {
    if (!is_capturing(stream)) plan_for(repeats);
    return;
  }
  std::int64_t piece = smallest_piece(layout_);
  while (2 * piece <= repeats) piece *= 2;
  // cuFFT plans on that stream.
  if (!tried_.contains(piece) && !is_capturing(cudaStreamLegacy)) plan_for(piece);
}

void CufftRunner::plan_powers_of_two(std::int64_t up_to) {
  for (std::int64_t repeats = smallest_piece(layout_); repeats <= up_to; repeats *= 2) plan_for(repeats);
}

void CufftRunner::settle() {
  plan_for(layout_.repeat.length);
  plan_powers_of_two(layout_.repeat.length);
  settled_ = true;
}

void CufftRunner::execute(const void* in, void* out, std::int64_t batch, void* scratch, cudaStream_t stream) {
  const std::int64_t input_step = layout_.loop.istride * layout_.fft.input_element();
  const std::int64_t output_step = layout_.loop.ostride * layout_.fft.output_element();
  for (std::int64_t call = 0; call < layout_.calls(batch); ++call) {
    run_repeats(advanced(in, call * input_step), advanced(out, call * output_step), layout_.repeats(batch),
                scratch, stream);
  }
}

void CufftRunner::run_repeats(const void* in, void* out, std::int64_t repeats, void* scratch,
                              cudaStream_t stream) {
  const StridedFft& fft = layout_.fft;
  const std::size_t alignment = 2 * scalar_bytes(fft.precision);
  while (repeats > 0) {
    const bool bounces = layout_.may_bounce() && !is_aligned_to(fft.kind == Kind::r2c ? in : out, alignment);
    const std::int64_t wanted = bounces ? std::min(repeats, bounce_repeats_) : repeats;
    if (!settled_ && !pieces_.contains(wanted)) plan_on_demand(wanted, stream);
    const auto widest = pieces_.lower_bound(wanted);
    if (widest == pieces_.end()) throw Error("cuFFT cannot plan while a stream is being captured");
    const std::int64_t count = widest->first;
    const CufftPiece& piece = *widest->second;
    if (!bounces) {
      run_piece(piece, in, out, scratch, stream);
    } else if (void* bounce = advanced(scratch, work_bytes_); fft.kind == Kind::r2c) {
      launch_copy(layout_.real_box(count), in, bounce, 1, {}, stream);
      run_piece(piece, bounce, out, scratch, stream);
    } else {
      run_piece(piece, in, bounce, scratch, stream);
      launch_copy(layout_.real_box(count), bounce, out, 1, {}, stream);
    }
    in = advanced(in, count * layout_.repeat.istride * fft.input_element());
    out = advanced(out, count * layout_.repeat.ostride * fft.output_element());
    repeats -= count;
  }
}

void CufftRunner::run_piece(const CufftPiece& piece, const void* in, void* out, void* scratch,
                            cudaStream_t stream) const {
  const cufftHandle handle = piece.handle.get();
  check_cufft(cufft_api().set_stream(handle, stream), "cufftSetStream");
  // Only where most_work_bytes() has guessed too low.
  const StreamBuffer larger(piece.work_bytes > work_bytes_ ? piece.work_bytes : 0, stream);
  void* const area = larger.data() != nullptr ? larger.data() : scratch;
  if (piece.work_bytes > 0) check_cufft(cufft_api().set_work_area(handle, area), "cufftSetWorkArea");
  check_cufft(exec_fft(layout_.fft, handle, in, out), "running cuFFT");
}

}  // namespace fftune::detail
