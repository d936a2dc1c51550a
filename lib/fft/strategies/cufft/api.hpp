#pragma once

#include <cufft.h>

#include <string_view>

namespace fftune::detail {

/// Every cuFFT call that fftune makes. They are looked up in the real library, so that a preloaded one
/// never sees them.
struct CufftApi {
  decltype(&cufftGetVersion) get_version;
  decltype(&cufftCreate) create;
  decltype(&cufftDestroy) destroy;
  decltype(&cufftSetAutoAllocation) set_auto_allocation;
  decltype(&cufftSetPlanPropertyInt64) set_property;  ///< null before cuFFT 11.2, which a program may bring
  decltype(&cufftGetSizeMany64) get_size;
  decltype(&cufftMakePlanMany64) make_plan;
  decltype(&cufftSetStream) set_stream;
  decltype(&cufftSetWorkArea) set_work_area;
  decltype(&cufftExecC2C) exec_c2c;
  decltype(&cufftExecR2C) exec_r2c;
  decltype(&cufftExecC2R) exec_c2r;
  decltype(&cufftExecZ2Z) exec_z2z;
  decltype(&cufftExecD2Z) exec_d2z;
  decltype(&cufftExecZ2D) exec_z2d;
};

/// The handle of the real library, loaded on first use. Both throw DeviceError when it is missing.
void* cufft_library();
const CufftApi& cufft_api();

/// Throws OutOfMemory or DeviceError, naming `what`, unless the call succeeded.
void check_cufft(cufftResult status, std::string_view what);

int cufft_version();

}  // namespace fftune::detail
