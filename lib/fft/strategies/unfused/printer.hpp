#pragma once

#include <fmt/format.h>

#include <functional>
#include <iterator>
#include <span>
#include <string>
#include <vector>

#include "fft/strategies/unfused/chunks.hpp"

namespace fftune::detail::unfused {

/// One of the launches that work out a chunk's totals.
struct Round {
  std::int64_t lanes = 1;
  std::int64_t terms = 0;     ///< of each total, that it takes from the work array
  std::int64_t partials = 0;  ///< of each total, that earlier rounds left
  bool is_last = true;
};

/// All that the numbers of one launch are worked out from.
struct Sizes {
  const Description& problem;  ///< of this call
  const WorkArray& work;
  std::span<const std::int64_t> origin;
  std::int64_t first = 0;  ///< the chunk's members
  std::int64_t count = 0;
  const GroupSizes* group = nullptr;
  Round round{};
};

using Size = std::function<std::int64_t(const Sizes&)>;

/// An element-wise kernel's numbers, as device/chunk.hpp has them. The first counts its threads.
class Numbers {
 public:
  /// Each gives the place of its first number.
  int add(Size size);
  int add_divisor(Size size);

  int count() const noexcept { return count_; }
  template <class Int>
  void write(const Sizes& sizes, Int* numbers) const;

 private:
  struct Entry {
    Size size;
    bool is_divisor;
  };
  std::vector<Entry> entries_;
  int count_ = 0;
};

/// Prints the body of one kernel. No size gets into the text: each becomes one of the kernel's numbers.
///
/// In the text, `i0`, `i1`, ... are an element's indices, `p1`, ... its positions along the transformed
/// dimensions, and `m` its member's place in the chunk. `t` starts as the thread's number.
class Printer {
 public:
  using SizeOf = std::function<std::int64_t(const Sizes&, int dim)>;
  using MapOf = std::function<const AxisMap&(const Sizes&)>;
  using CoordinatesOf = std::function<const Coordinates&(const Sizes&)>;

  Printer(const Description& problem, const WorkArray& work);
  /// Comes first.
  void start(Size threads);

  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Arguments>(arguments)...);
    text_ += '\n';
  }

  // These give expressions.

  std::string number(Size size);
  std::string divisor(Size size);
  /// Turned round if they are to lead from elements to positions.
  std::string segments(const MapOf& map, bool inverts = false);
  /// Where the map leads. If that is nowhere, it gives 0 and clears `is_held`.
  std::string follow(std::string position, const MapOf& map, bool inverts = false);
  /// The sum over the dimensions of each stride times the variable, such as `i`, of that dimension.
  std::string address(char variable, std::span<const int> dims, const SizeOf& stride);
  /// The same for the indices that those coordinates give. It follows their segments.
  std::string address(const CoordinatesOf& coordinates, std::span<const int> dims,
                      std::span<const std::string> gathers, const SizeOf& stride);
  /// Of the position of that member in the work array.
  std::string work_address(Tensor WorkArray::* array, std::string_view member = "m");
  /// Gives a Complex of that type.
  static std::string read(const Tensor& tensor, std::string_view pointer, std::string_view address,
                          std::string_view as = "Real");
  static std::string pointer_to(int array);

  // And these print statements.

  /// Takes the variables of these dimensions off `t`, the last one first. The batch takes what is left.
  void take(char variable, std::span<const int> dims, const SizeOf& length);
  /// The untransformed indices of `m`, and the other way round.
  void locate_member();
  void number_member();
  /// The position along a transformed dimension of an element of that write.
  void locate_result(std::size_t write, int dim);
  /// What the roots need. Gives their names, where real numbers are made a Complex<Real>.
  std::vector<std::string> values(std::span<const NodeId> roots);

  // The dimensions that are transformed, those that are not, and both with the latter first.
  const std::vector<int>& points() const noexcept { return points_; }
  const std::vector<int>& members() const noexcept { return members_; }
  const std::vector<int>& dims() const noexcept { return dims_; }

  const Description& problem() const noexcept { return form_.problem; }
  const WorkArray& work() const noexcept { return form_.work; }
  const std::string& text() const noexcept { return text_; }
  Numbers& numbers() noexcept { return numbers_; }

 private:
  std::string in_whole(int dim);
  std::string affine(const Size& offset, const SizeOf& step);
  std::string member_number();
  std::string operand(int tensor, std::string_view as);
  std::string result(int stage, std::string_view member);
  std::string view(int which, std::span<const std::string> gathers, std::string_view as);
  std::string leaf(const graph::Node& node, std::span<const std::string> gathers);

  Sizes form_;  ///< only to ask for what all sizes share
  std::vector<int> points_;
  std::vector<int> members_;
  std::vector<int> dims_;
  std::string text_;
  Numbers numbers_;
};

/// Of a dimension of the transform.
std::int64_t length_at(const Sizes& sizes, int dim);
/// Of each entry of the batch.
std::int64_t members_per_entry(const Sizes& sizes);

}  // namespace fftune::detail::unfused
