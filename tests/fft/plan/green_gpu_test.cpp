// Green contexts, which have few SMs and hold smaller clusters than their GPU.
#include "fft/plan/core.hpp"
#include "fft/tuning/tunable.hpp"
#include "fft/tuning/verifier.hpp"
#include "rig.hpp"
#include "support/own_context.hpp"

namespace fftune::test {
namespace {

template <class Function, class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  void* function = nullptr;
  detail::check(cudaGetDriverEntryPointByVersion(name, &function, 12050, cudaEnableDefault, nullptr), name);
  if (function == nullptr || reinterpret_cast<Function*>(function)(arguments...) != CUDA_SUCCESS)
    throw DeviceError(name);
}
#define DRIVER(name, ...) call_driver<decltype(name)>(#name, __VA_ARGS__)

class GreenContext : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (IsSkipped()) return;
    int major = 0;
    cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
    if (major != 9 && major != 10) GTEST_SKIP() << "the GPU has no clusters of 16";
    ASSERT_EQ(cudaSetDevice(0), cudaSuccess);
    CUdevResource all;
    CUdevResource part;
    unsigned groups = 1;
    CUdevResourceDesc description = nullptr;
    DRIVER(cuDeviceGetDevResource, 0, &all, CU_DEV_RESOURCE_TYPE_SM);
    DRIVER(cuDevSmResourceSplitByCount, &part, &groups, &all, nullptr, 0, 8);
    DRIVER(cuDevResourceGenerateDesc, &description, &part, 1);
    DRIVER(cuGreenCtxCreate, &green_, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    DRIVER(cuGreenCtxStreamCreate, &stream, green_, CU_STREAM_NON_BLOCKING, 0);
    DRIVER(cuCtxFromGreenCtx, &context, green_);
  }

  void TearDown() override {
    if (green_ == nullptr) return;
    cudaSetDevice(0);
    cudaStreamDestroy(stream);
    DRIVER(cuGreenCtxDestroy, green_);
  }

  static void expect_solved_on(cudaStream_t on, bool is_captured) {
    for (const auto& [text, recipe] :
         {std::pair(
              "49152 inverse batch=9",
              "strategy=block fft=16x16,16x12 ept=16 fpb=1 block=192 cluster=16 resident=6 wide=1 async=1"),
          std::pair(
              "r2c 512x512 batch=196",
              "strategy=passes route=line,line fft1=8x32 ept1=32 fpb1=32 block1=256 resident1=2 group1=2 "
              "fft2=32x16 ept2=32 fpb2=16 block2=256 resident2=2 lag2=330 streaming2=1")}) {
      const Problem problem = Problem::parse(text);
      const Options options = detail::on_a_gpu(quick_options(Mode::off));
      detail::PlanCore plan(problem, detail::planner_for(options).make(problem, Recipe::parse(recipe)),
                            options);
      detail::TrialArrays arrays(problem, on);
      const auto run = [&](detail::ArrayPair pair) {
        const auto execute = [&] { plan.execute(pair.in, pair.out, problem.batch, on); };
        is_captured ? detail::CudaGraph(on, execute).launch(on) : execute();
      };
      EXPECT_EQ(detail::verify_transform(arrays, run, detail::Rigour::full).fault, std::nullopt) << text;
    }
  }

  cudaStream_t stream = nullptr;
  CUcontext context = nullptr;

 private:
  CUgreenCtx green_ = nullptr;
};

// Alone in its process, this is also the first to ask for the GPU's limits.
TEST_F(GreenContext, RunsAnyRecipeThatIsPlannedInside) {
  DRIVER(cuCtxSetCurrent, context);
  const std::uint64_t id = detail::current_context_id();
  expect_solved_on(nullptr, false);
  EXPECT_EQ(detail::current_context_id(), id);
}

TEST_F(GreenContext, RunsAnyRecipeOnItsStreams) {
  expect_solved_on(stream, false);
  expect_solved_on(stream, true);
}

#undef DRIVER

}  // namespace
}  // namespace fftune::test
