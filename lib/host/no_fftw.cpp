// Takes the place of fftw.cpp in a build without FFTW, and tells whatever asks for the host device so.

#include "fftune/error.hpp"
#include "host/fftw.hpp"

namespace fftune::detail::host {
namespace {

[[noreturn]] void refuse_without_fftw() {
  throw DeviceError("this build of fftune transforms only on a GPU, because it was made without FFTW");
}

}  // namespace

FftwPlan::FftwPlan(const PassSpec& /*spec*/, Precision /*precision*/, Use /*use*/) { refuse_without_fftw(); }
void FftwPlan::execute(const void* /*in*/, void* /*out*/) const { refuse_without_fftw(); }
bool is_simd_aligned(const void* /*pointer*/) { refuse_without_fftw(); }
std::string fftw_version_text() { refuse_without_fftw(); }

}  // namespace fftune::detail::host
