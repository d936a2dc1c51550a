// Follows the cufft strategy's layouts on the CPU, with FFTW standing in for cuFFT.
#include "fft/strategies/cufft/steps.hpp"

#include <gtest/gtest.h>

#include <complex>
#include <cstring>

#include "fft/tuning/trial_arrays.hpp"
#include "problems.hpp"
#include "support/reference.hpp"
#include "verify/probe.hpp"

namespace fftune::test {
namespace {

using detail::Box;
using detail::CufftLayout;
using detail::CufftSteps;
using Complex = std::complex<double>;

Problem in_double(Problem problem) {
  problem.precision = Precision::f64;
  return problem;
}

Complex& complex_at(std::byte* data, std::int64_t offset) {
  return *reinterpret_cast<Complex*>(data + offset);
}

/// Strides as cuFFT's manual derives them from a plan's arguments.
std::vector<std::int64_t> manual_strides(const std::vector<long long>& embed, std::int64_t stride,
                                         std::int64_t distance) {
  std::vector<std::int64_t> strides{stride};
  for (std::size_t i = embed.size() - 1; i > 0; --i)
    strides.insert(strides.begin(), strides.front() * embed[i]);
  strides.insert(strides.begin(), distance);
  return strides;
}

void imitate_cufft(const CufftLayout& layout, std::int64_t batch, std::byte* in, std::byte* out) {
  Problem call;
  call.shape.assign(layout.n.begin(), layout.n.end());
  call.kind = layout.fft.kind;
  call.precision = Precision::f64;
  call.direction = layout.fft.inverse ? Direction::inverse : Direction::forward;
  call.batch = layout.repeats(batch);
  call.inplace = layout.fft.inplace;
  if (!layout.inembed.empty()) {
    call.istrides = manual_strides(layout.inembed, layout.istride, layout.repeat.istride);
    call.ostrides = manual_strides(layout.onembed, layout.ostride, layout.repeat.ostride);
  }
  ASSERT_EQ(in == out, call.inplace);
  const std::int64_t element = layout.fft.output_element();
  Box box;
  for (const detail::Dim& dim : detail::dims_of(call)) box.add(dim.olength, 0, dim.ostride * element);
  for (std::int64_t i = 0; i < layout.calls(batch); ++i) {
    const Values values = reference(call, in + i * layout.loop.istride * layout.fft.input_element());
    std::size_t next = 0;
    for_each_offset(box, [&](std::int64_t, std::int64_t to) {
      const Complex value(values[next++]);
      std::memcpy(out + i * layout.loop.ostride * element + to, &value, static_cast<std::size_t>(element));
    });
  }
}

Box first_of(Box box, std::int64_t batch) {
  box.edges[0].length = batch;
  return box;
}

void follow(const CufftSteps& steps, const Problem& problem, std::byte* in, std::byte* out, Bytes spectrum) {
  const std::int64_t batch = problem.batch;
  Bytes stage(steps.stage_bytes);
  std::byte* const middle = steps.first_to_stage ? stage.data() : out;
  std::byte* const last = steps.ends_in_stage ? stage.data() : out;
  if (steps.gather) copy_on_host(first_of(*steps.gather, batch), in, stage.data());
  imitate_cufft(steps.first, batch, steps.gather ? stage.data() : in, middle);
  if (steps.multiply) {
    for_each_offset(first_of(*steps.multiply, batch), [&](std::int64_t from, std::int64_t to) {
      const std::complex<double> bin = complex_at(spectrum.data(), from);
      complex_at(middle, to) *= (problem.operation == Operation::corr ? std::conj(bin) : bin) /
                                static_cast<double>(detail::transform_size(problem));
    });
    imitate_cufft(steps.second.value(), batch, middle, last);
  }
  if (!steps.finish) return;
  for_each_offset(first_of(*steps.finish, batch), [&](std::int64_t from, std::int64_t to) {
    for (int part = 0; part < steps.finish->element_bytes; part += sizeof(double)) {
      *reinterpret_cast<double*>(out + to + part) =
          *reinterpret_cast<double*>(last + from + part) * static_cast<double>(detail::scale_of(problem));
    }
  });
}

void expect_route_is_right(const CufftSteps& steps, const Problem& whole, std::int64_t batch) {
  Problem problem = whole;
  problem.batch = batch;
  Bytes in = random_input(whole);
  Bytes out(whole.output_bytes());
  const bool convolves = problem.operation != Operation::transform;
  const Bytes filter = convolves ? random_filter(problem) : Bytes{};
  const Values expected = reference(problem, in.data(), filter.data());
  std::byte* const result = problem.inplace ? in.data() : out.data();
  follow(steps, problem, in.data(), result, convolves ? filter_spectrum(problem, filter.data()) : Bytes{});
  EXPECT_LT(relative_error(problem, result, expected), 1e-14) << problem.text();
}

TEST(CufftRoute, BothRoutesComputeEveryProblem) {
  int direct_routes = 0;
  for (const Problem& listed : contract_problems()) {
    if (!detail::cufft_strategy().suits(listed)) continue;
    const Problem problem = in_double(listed);
    const auto direct = detail::direct_steps(problem);
    direct_routes += direct ? 1 : 0;
    for (const std::int64_t batch : {problem.batch, std::int64_t{1}}) {
      expect_route_is_right(detail::staged_steps(problem), problem, batch);
      if (direct) expect_route_is_right(*direct, problem, batch);
    }
  }
  EXPECT_GT(direct_routes, 20);
}

TEST(CufftRoute, PackedArraysGoStraightToCufft) {
  for (const char* text : {"c2c 4096 batch=8", "r2c 30x31 batch=2 inplace", "c2c 5x6x7 axes=1,2 batch=3"}) {
    const CufftSteps steps = detail::direct_steps(Problem::parse(text)).value();
    EXPECT_FALSE(steps.has_own_kernels()) << text;
    EXPECT_TRUE(steps.first.inembed.empty()) << text;
    EXPECT_EQ(steps.first.calls(2), 1) << text;
  }
}

TEST(CufftRoute, RealMembersOfOddLengthNeverShareACall) {
  const auto calls = [](const char* text) {
    CufftLayout layout = detail::direct_steps(Problem::parse(text)).value().first;
    return layout.keep_members_apart() ? layout.calls(3) : 0;
  };
  EXPECT_EQ(calls("r2c 1001 batch=3"), 0);
  EXPECT_EQ(calls("c2r 256x255 batch=3"), 0);
  EXPECT_EQ(calls("r2c 4x2025x2025 axes=1,2 batch=3"), 0);
  EXPECT_EQ(calls("r2c 2025x2025 batch=3"), 3);
  EXPECT_EQ(calls("r2c 255x256 batch=3"), 1);
  EXPECT_EQ(calls("c2c 1001 batch=3"), 1);
  EXPECT_EQ(calls("r2c 1001"), 1);
}

TEST(CufftRoute, AMiddleAxisIsNotALaunchForEachSlice) {
  EXPECT_FALSE(detail::direct_steps(Problem::parse("c2c 512x512x512 axes=1")));
  EXPECT_EQ(detail::direct_steps(Problem::parse("c2c 512x512x16 axes=0,1")).value().first.calls(1), 1);
}

TEST(CufftRoute, C2rSymmetrizesThePlanesThatMirrorOntoThemselves) {
  EXPECT_EQ(detail::staged_steps(Problem::parse("c2r 6x10 batch=3")).symmetrize.value().count(), 3 * 6 * 2);
  EXPECT_EQ(detail::staged_steps(Problem::parse("c2r 6x11 batch=3")).symmetrize.value().count(), 3 * 6);
  EXPECT_TRUE(detail::direct_steps(Problem::parse("c2r 64")).value().gather);
  EXPECT_FALSE(detail::direct_steps(Problem::parse("c2r 64 overwrite")).value().gather);
}

namespace probe = detail::probe;

Bytes probe_input(const Problem& problem, probe::Signal signal) {
  const probe::Array array = probe::shape_of(problem).input;
  const std::size_t element = detail::input_element_bytes(problem);
  Bytes bytes(problem.input_bytes());
  for (std::int64_t index = 0; index < array.count; ++index) {
    const probe::Place place = place_at(array, index);
    const probe::Number value = input_at(array, signal, place.transform, place.point);
    std::memcpy(&bytes[place.offset * element], &value, element);
  }
  return bytes;
}

/// The reference's answer to a signal, laid out like the output array.
std::vector<Complex> laid_out_answer(const Problem& problem, probe::Signal signal) {
  Problem taps = in_double({});
  taps.kind = problem.kind == Kind::r2c ? Kind::r2c : Kind::c2c;
  for (const int axis : detail::axes_of(problem)) taps.shape.push_back(problem.shape[axis]);
  const Bytes filter = probe_input(taps, filter_signal(probe::shape_of(problem)));
  const Values values = reference(problem, probe_input(problem, signal).data(), filter.data());
  std::vector<Complex> answer(problem.output_bytes() / sizeof(double));
  Box box;
  for (const detail::Dim& dim : detail::dims_of(problem)) box.add(dim.olength, 0, dim.ostride);
  std::size_t next = 0;
  for_each_offset(box, [&](std::int64_t, std::int64_t to) { answer[to] = Complex(values[next++]); });
  return answer;
}

TEST(Probe, ItsSumsAgreeWithTheReference) {
  for (const Problem& listed : contract_problems()) {
    const Problem problem = in_double(listed);
    const probe::Shape shape = probe::shape_of(problem);
    const std::vector<Complex> to_noise = laid_out_answer(problem, {1, 0});
    const std::vector<Complex> to_impulse = laid_out_answer(problem, {0, 1});
    for (std::int64_t index = 0; index < shape.output.count; index += 1 + shape.output.count / 29) {
      const probe::Place place = place_at(shape.output, index);
      const probe::Number response = impulse_response(shape, {0, 1}, place);
      ASSERT_LT(std::abs(Complex(response.re, response.im) - to_impulse[place.offset]), 1e-13)
          << problem.text();
      Complex sum;
      for (std::int64_t i = 0; i < volume(shape.input.stored); ++i) {
        const probe::Point from = point_at(i, shape.input.stored);
        const probe::Number part =
            term(shape, input_at(shape.input, {1, 0}, place.transform, from), from, place.point);
        sum += Complex(part.re, part.im);
      }
      ASSERT_LT(std::abs(sum - to_noise[place.offset]), 1e-11) << problem.text();
    }
  }
}

TEST(Headroom, KeepsRepeatedTransformsAmongTheNormalNumbers) {
  const detail::Headroom growing = detail::headroom_of(Problem::parse("4096 inplace"));
  EXPECT_GT(growing.runs, 30);
  EXPECT_GT(growing.amplitude, 0x1p-120);
  EXPECT_LT(growing.amplitude * std::pow(64.0, growing.runs), 0x1p120);
  const detail::Headroom shrinking = detail::headroom_of(Problem::parse("4096 inplace norm=forward"));
  EXPECT_LT(shrinking.amplitude * 4096, 0x1p127);
  EXPECT_GT(shrinking.amplitude / std::pow(64.0, shrinking.runs), 0x1p-120);
  EXPECT_EQ(detail::headroom_of(Problem::parse("4096")).amplitude, 1);
}

}  // namespace
}  // namespace fftune::test
