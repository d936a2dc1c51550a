#include "fft/kernels/lower/route.hpp"

#include <algorithm>
#include <array>

#include "fft/kernels/lower/text.hpp"

namespace fftune::passes {
namespace {

constexpr std::array<std::string_view, 7> kLegWords{"line",      "plane", "twins", "split",
                                                    "bluestein", "rader", "reduce"};
/// Enough for runs of 2^36 members.
constexpr std::size_t kMostReducingPasses = 6;

int parse_axis(std::string_view text) {
  require(text.size() == 1 && text[0] >= '0' && text[0] <= '7', "an axis is from 0 to 7");
  return text[0] - '0';
}

Leg parse_leg(std::string_view text) {
  const std::vector<std::string_view> halves = split_at(text, ':');
  const std::vector<std::string_view> head = split_at(halves[0], '@');
  const auto* word = std::find(kLegWords.begin(), kLegWords.end(), head[0]);
  require(word != kLegWords.end(),
          "a route is made of line, plane, twins, split, bluestein, rader and reduce");
  Leg leg{static_cast<Leg::Kind>(word - kLegWords.begin())};
  const bool is_plane = leg.kind == Leg::Kind::plane;
  if (head.size() > 1) {
    const std::vector<std::string_view> axes = split_at(head[1], '+');
    require(head.size() == 2 && axes.size() <= (is_plane ? 2 : 1), "a leg names one axis, or a plane two");
    leg.axis = parse_axis(axes[0]);
    if (axes.size() > 1) leg.across = parse_axis(axes[1]);
  }
  const bool may_be_whole = is_plane || leg.kind == Leg::Kind::line;
  const bool on_chip =
      leg.kind == Leg::Kind::twins || ((may_be_whole || leg.kind == Leg::Kind::reduce) && halves.size() == 1);
  require(halves.size() == (on_chip ? 1 : 2), "split, bluestein and rader take pieces, and twins none");
  if (on_chip) return leg;
  leg.pieces = parse_product(halves[1]);
  if (may_be_whole) {
    require(leg.pieces.size() == 2, "a line or a plane has two pieces, or none");
  } else if (leg.kind == Leg::Kind::reduce) {
    require(leg.pieces.size() <= kMostReducingPasses, "a reduction takes at most six passes");
  } else {
    require(leg.pieces.size() == 2 || leg.pieces.size() == 3, "an axis is split into two or three pieces");
  }
  return leg;
}

}  // namespace

Route parse_route(std::string_view text) {
  Route route;
  for (const std::string_view part : split_at(text, ',')) route.push_back(parse_leg(part));
  return route;
}

std::string route_text(const Route& route) {
  std::string text;
  for (const Leg& leg : route) {
    if (!text.empty()) text += ',';
    text += kLegWords.at(static_cast<std::size_t>(leg.kind));
    if (leg.axis >= 0) text += '@' + std::to_string(leg.axis);
    if (leg.across >= 0) text += '+' + std::to_string(leg.across);
    if (!leg.pieces.empty()) text += ':' + product_text(leg.pieces);
  }
  return text;
}

}  // namespace fftune::passes
