/* The cuFFT functions that we stand in for. Every handle is a real plan, so cuFFT itself checks the
   arguments, gives the status codes and work sizes, and can run whatever the engine does not. */

#include "preload/loader.h"

/* Each is exported under cuFFT's own symbol version and no other. Code that uses another major version, or
   a static cuFFT with handles of its own, never gets here. */
#define STAND_IN(name) STAND_IN_AS_IS(name)
#define STAND_IN_AS_IS(name)                                           \
  __attribute__((visibility("default"))) __typeof__(name) shim_##name; \
  __asm__(".symver shim_" #name ", " #name "@" FFTUNE_CUFFT_SONAME);   \
  static void* slot_##name;                                            \
  cufftResult shim_##name

#define REAL(name) REAL_AS_IS(name)
#define REAL_AS_IS(name) ((__typeof__(name)*)real_cufft(&slot_##name, #name))

#define TELL(status, hook, ...) \
  if ((status) == CUFFT_SUCCESS && preload_engine() != NULL) preload_engine()->hook(__VA_ARGS__)

typedef struct PreloadGeometry Geometry;
typedef struct PreloadSide Side;
typedef struct PreloadCall Call;

/* Plans */

static Geometry basic(int rank, long long nx, long long ny, long long nz, int type, long long batch) {
  return (Geometry){.rank = rank, .n = {nx, ny, nz}, .batch = batch, .type = type};
}

static Side wide_side(int rank, const long long* embed, long long stride, long long distance) {
  Side side = {.is_embedded = embed != NULL, .stride = stride, .distance = distance};
  for (int i = 0; embed != NULL && i < rank && i < kPreloadMostAxes; ++i) side.embed[i] = embed[i];
  return side;
}

static Side narrow_side(int rank, const int* embed, int stride, int distance) {
  Side side = {.is_embedded = embed != NULL, .stride = stride, .distance = distance};
  for (int i = 0; embed != NULL && i < rank && i < kPreloadMostAxes; ++i) side.embed[i] = embed[i];
  return side;
}

static Geometry advanced(int rank, Side lengths, Side in, Side out, int type, long long batch) {
  Geometry geometry = basic(rank, lengths.embed[0], lengths.embed[1], lengths.embed[2], type, batch);
  geometry.in = in;
  geometry.out = out;
  return geometry;
}

static int type_of(cudaDataType in, cudaDataType out, cudaDataType execution) {
  if (execution == CUDA_C_32F && in == CUDA_C_32F && out == CUDA_C_32F) return CUFFT_C2C;
  if (execution == CUDA_C_32F && in == CUDA_R_32F && out == CUDA_C_32F) return CUFFT_R2C;
  if (execution == CUDA_C_32F && in == CUDA_C_32F && out == CUDA_R_32F) return CUFFT_C2R;
  if (execution == CUDA_C_64F && in == CUDA_C_64F && out == CUDA_C_64F) return CUFFT_Z2Z;
  if (execution == CUDA_C_64F && in == CUDA_R_64F && out == CUDA_C_64F) return CUFFT_D2Z;
  if (execution == CUDA_C_64F && in == CUDA_C_64F && out == CUDA_R_64F) return CUFFT_Z2D;
  return 0;
}

static cufftResult made(cufftResult status, cufftHandle plan, Geometry geometry, const size_t* work_bytes) {
  if (status == CUFFT_SUCCESS && work_bytes != NULL) geometry.work_bytes = *work_bytes;
  TELL(status, planned, plan, &geometry);
  return status;
}

static cufftResult created_and_made(cufftResult status, const cufftHandle* plan, Geometry geometry) {
  static void* slot_cufftGetSize;
  if (status != CUFFT_SUCCESS) return status;
  TELL(status, created, *plan);
  size_t work_bytes = 0;
  const bool is_known = REAL(cufftGetSize)(*plan, &work_bytes) == CUFFT_SUCCESS;
  return made(status, *plan, geometry, is_known ? &work_bytes : NULL);
}

STAND_IN(cufftPlan1d)(cufftHandle* plan, int nx, cufftType type, int batch) {
  return created_and_made(REAL(cufftPlan1d)(plan, nx, type, batch), plan, basic(1, nx, 0, 0, type, batch));
}

STAND_IN(cufftPlan2d)(cufftHandle* plan, int nx, int ny, cufftType type) {
  return created_and_made(REAL(cufftPlan2d)(plan, nx, ny, type), plan, basic(2, nx, ny, 0, type, 1));
}

STAND_IN(cufftPlan3d)(cufftHandle* plan, int nx, int ny, int nz, cufftType type) {
  return created_and_made(REAL(cufftPlan3d)(plan, nx, ny, nz, type), plan, basic(3, nx, ny, nz, type, 1));
}

STAND_IN(cufftPlanMany)(cufftHandle* plan, int rank, int* n, int* inembed, int istride, int idist,
                        int* onembed, int ostride, int odist, cufftType type, int batch) {
  const cufftResult status =
      REAL(cufftPlanMany)(plan, rank, n, inembed, istride, idist, onembed, ostride, odist, type, batch);
  if (status != CUFFT_SUCCESS) return status;
  return created_and_made(
      status, plan,
      advanced(rank, narrow_side(rank, n, 0, 0), narrow_side(rank, inembed, istride, idist),
               narrow_side(rank, onembed, ostride, odist), type, batch));
}

STAND_IN(cufftMakePlan1d)(cufftHandle plan, int nx, cufftType type, int batch, size_t* work) {
  return made(REAL(cufftMakePlan1d)(plan, nx, type, batch, work), plan, basic(1, nx, 0, 0, type, batch),
              work);
}

STAND_IN(cufftMakePlan2d)(cufftHandle plan, int nx, int ny, cufftType type, size_t* work) {
  return made(REAL(cufftMakePlan2d)(plan, nx, ny, type, work), plan, basic(2, nx, ny, 0, type, 1), work);
}

STAND_IN(cufftMakePlan3d)(cufftHandle plan, int nx, int ny, int nz, cufftType type, size_t* work) {
  return made(REAL(cufftMakePlan3d)(plan, nx, ny, nz, type, work), plan, basic(3, nx, ny, nz, type, 1), work);
}

STAND_IN(cufftMakePlanMany)(cufftHandle plan, int rank, int* n, int* inembed, int istride, int idist,
                            int* onembed, int ostride, int odist, cufftType type, int batch, size_t* work) {
  const cufftResult status = REAL(cufftMakePlanMany)(plan, rank, n, inembed, istride, idist, onembed, ostride,
                                                     odist, type, batch, work);
  if (status != CUFFT_SUCCESS) return status;
  return made(status, plan,
              advanced(rank, narrow_side(rank, n, 0, 0), narrow_side(rank, inembed, istride, idist),
                       narrow_side(rank, onembed, ostride, odist), type, batch),
              work);
}

STAND_IN(cufftMakePlanMany64)(cufftHandle plan, int rank, long long* n, long long* inembed, long long istride,
                              long long idist, long long* onembed, long long ostride, long long odist,
                              cufftType type, long long batch, size_t* work) {
  const cufftResult status = REAL(cufftMakePlanMany64)(plan, rank, n, inembed, istride, idist, onembed,
                                                       ostride, odist, type, batch, work);
  if (status != CUFFT_SUCCESS) return status;
  return made(status, plan,
              advanced(rank, wide_side(rank, n, 0, 0), wide_side(rank, inembed, istride, idist),
                       wide_side(rank, onembed, ostride, odist), type, batch),
              work);
}

STAND_IN(cufftXtMakePlanMany)(cufftHandle plan, int rank, long long* n, long long* inembed, long long istride,
                              long long idist, cudaDataType in, long long* onembed, long long ostride,
                              long long odist, cudaDataType out, long long batch, size_t* work,
                              cudaDataType execution) {
  const cufftResult status = REAL(cufftXtMakePlanMany)(plan, rank, n, inembed, istride, idist, in, onembed,
                                                       ostride, odist, out, batch, work, execution);
  if (status != CUFFT_SUCCESS) return status;
  return made(status, plan,
              advanced(rank, wide_side(rank, n, 0, 0), wide_side(rank, inembed, istride, idist),
                       wide_side(rank, onembed, ostride, odist), type_of(in, out, execution), batch),
              work);
}

/* A plan's life and settings */

STAND_IN(cufftCreate)(cufftHandle* plan) {
  const cufftResult status = REAL(cufftCreate)(plan);
  TELL(status, created, *plan);
  return status;
}

/* The engine hears first: afterwards another thread may be given the same handle. */
STAND_IN(cufftDestroy)(cufftHandle plan) {
  TELL(CUFFT_SUCCESS, destroying, plan);
  return REAL(cufftDestroy)(plan);
}

STAND_IN(cufftSetStream)(cufftHandle plan, cudaStream_t stream) {
  const cufftResult status = REAL(cufftSetStream)(plan, stream);
  TELL(status, set_stream, plan, stream);
  return status;
}

STAND_IN(cufftSetWorkArea)(cufftHandle plan, void* area) {
  const cufftResult status = REAL(cufftSetWorkArea)(plan, area);
  TELL(status, set_work_area, plan, area);
  return status;
}

STAND_IN(cufftSetAutoAllocation)(cufftHandle plan, int is_on) {
  const cufftResult status = REAL(cufftSetAutoAllocation)(plan, is_on);
  TELL(status, set_auto_allocation, plan, is_on != 0);
  return status;
}

/* What we leave to cuFFT */

static cufftResult excluded(cufftResult status, cufftHandle plan, const char* reason) {
  TELL(status, excluded, plan, reason);
  return status;
}

STAND_IN(cufftXtSetGPUs)(cufftHandle plan, int count, int* gpus) {
  return excluded(REAL(cufftXtSetGPUs)(plan, count, gpus), plan, "it uses several GPUs");
}

STAND_IN(cufftXtSetWorkArea)(cufftHandle plan, void** areas) {
  return excluded(REAL(cufftXtSetWorkArea)(plan, areas), plan, "it has a work area for each GPU");
}

STAND_IN(cufftXtSetWorkAreaPolicy)(cufftHandle plan, cufftXtWorkAreaPolicy policy, size_t* work) {
  return excluded(REAL(cufftXtSetWorkAreaPolicy)(plan, policy, work), plan, "it has a work area policy");
}

/* These two only steer cuFFT's planning. Any other, known today or not, may change what a plan computes. */
STAND_IN(cufftSetPlanPropertyInt64)(cufftHandle plan, cufftProperty property, long long value) {
  const cufftResult status = REAL(cufftSetPlanPropertyInt64)(plan, property, value);
  if (property == NVFFT_PLAN_PROPERTY_INT64_PATIENT_JIT) TELL(status, set_patient, plan, value != 0);
  const bool is_harmless = property == NVFFT_PLAN_PROPERTY_INT64_PATIENT_JIT ||
                           property == NVFFT_PLAN_PROPERTY_INT64_MAX_NUM_HOST_THREADS;
  return is_harmless ? status : excluded(status, plan, "it has a plan property that may change its results");
}

STAND_IN(cufftXtSetCallback)(cufftHandle plan, void** routines, cufftXtCallbackType type, void** data) {
  return excluded(REAL(cufftXtSetCallback)(plan, routines, type, data), plan, "it has a callback");
}

STAND_IN(FFTUNE_SET_JIT_CALLBACK)(cufftHandle plan, const char* symbol, const void* code, size_t code_bytes,
                                  cufftXtCallbackType type, void** data) {
  return excluded(REAL(FFTUNE_SET_JIT_CALLBACK)(plan, symbol, code, code_bytes, type, data), plan,
                  "it has a callback");
}

/* Execution */

static cufftResult run_on_cufft(const Call* call);

static cufftResult execute(cufftHandle plan, int type, void* in, void* out, int direction) {
  const Call call = {plan, type, in, out, direction, run_on_cufft};
  const struct PreloadHooks* engine = preload_engine();
  if (engine == NULL) return run_on_cufft(&call);
  if (has_hidden_callbacks()) engine->excluded(plan, "the program has looked up a callback setter by name");
  return engine->execute(&call);
}

STAND_IN(cufftExecC2C)(cufftHandle plan, cufftComplex* in, cufftComplex* out, int direction) {
  return execute(plan, CUFFT_C2C, in, out, direction);
}

STAND_IN(cufftExecR2C)(cufftHandle plan, cufftReal* in, cufftComplex* out) {
  return execute(plan, CUFFT_R2C, in, out, CUFFT_FORWARD);
}

STAND_IN(cufftExecC2R)(cufftHandle plan, cufftComplex* in, cufftReal* out) {
  return execute(plan, CUFFT_C2R, in, out, CUFFT_INVERSE);
}

STAND_IN(cufftExecZ2Z)(cufftHandle plan, cufftDoubleComplex* in, cufftDoubleComplex* out, int direction) {
  return execute(plan, CUFFT_Z2Z, in, out, direction);
}

STAND_IN(cufftExecD2Z)(cufftHandle plan, cufftDoubleReal* in, cufftDoubleComplex* out) {
  return execute(plan, CUFFT_D2Z, in, out, CUFFT_FORWARD);
}

STAND_IN(cufftExecZ2D)(cufftHandle plan, cufftDoubleComplex* in, cufftDoubleReal* out) {
  return execute(plan, CUFFT_Z2D, in, out, CUFFT_INVERSE);
}

STAND_IN(cufftXtExec)(cufftHandle plan, void* in, void* out, int direction) {
  return execute(plan, 0, in, out, direction);
}

static cufftResult run_on_cufft(const Call* call) {
  switch (call->type) {
    case CUFFT_C2C:
      return REAL(cufftExecC2C)(call->handle, call->in, call->out, call->direction);
    case CUFFT_R2C:
      return REAL(cufftExecR2C)(call->handle, call->in, call->out);
    case CUFFT_C2R:
      return REAL(cufftExecC2R)(call->handle, call->in, call->out);
    case CUFFT_Z2Z:
      return REAL(cufftExecZ2Z)(call->handle, call->in, call->out, call->direction);
    case CUFFT_D2Z:
      return REAL(cufftExecD2Z)(call->handle, call->in, call->out);
    case CUFFT_Z2D:
      return REAL(cufftExecZ2D)(call->handle, call->in, call->out);
    default:
      return REAL(cufftXtExec)(call->handle, call->in, call->out, call->direction);
  }
}
