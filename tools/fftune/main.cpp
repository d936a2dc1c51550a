#include "bench.hpp"
#include "bench_distributed.hpp"
#include "subcommands.hpp"

int main(int argc, char** argv) {
  using namespace fftune::cli;
  const std::vector<Command> commands = {
      tune_command(),    run_command(),      with_distributed(bench_command()),
      advise_command(),  cache_command(),    exec_command(),
      devices_command(), selftest_command(),
  };
  return dispatch(commands, argc, argv);
}
