#include <gmock/gmock.h>

#include <cstdlib>

#include "ranks.hpp"

namespace fftune::cli {
namespace {

std::string said_by_one_of(const char* ranks) {
  setenv("OMPI_COMM_WORLD_SIZE", ranks, 1);
  testing::internal::CaptureStderr();
  EXPECT_FALSE(share_among_ranks(CommandLine({{"file", "list.txt"}}, {}), {}));
  return testing::internal::GetCapturedStderr();
}

TEST(WithoutMpi, SeveralRanksAreToldThatTheListIsNotSharedOut) {
  EXPECT_THAT(said_by_one_of("2"), testing::HasSubstr("built without MPI"));
  EXPECT_EQ(said_by_one_of("1"), "");
}

}  // namespace
}  // namespace fftune::cli
