#include <gtest/gtest.h>

#include "graph/every_operation.hpp"

namespace fftune::test {
namespace {

TEST(Operations, NvrtcCompilesEveryOne) { EXPECT_FALSE(EveryOperation().cubin(75).empty()); }

}  // namespace
}  // namespace fftune::test
