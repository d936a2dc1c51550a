#include <cstdio>
#include <fftune/advisor.hpp>

int main() {
  fftune::advisor::Request request;
  request.problem = fftune::Problem::parse("r2c 2273x2273 batch=6");
  request.max_change = 10;
  request.count = 3;
  for (const fftune::advisor::Advice& row : fftune::advisor::recommend(request)) {
    std::printf("%s: %+.1f%%, %.2fx\n", row.problem.text().c_str(), row.change, row.predicted_gain);
  }
}
