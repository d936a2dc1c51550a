#include "fftune/pipeline.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>
#include <variant>

#include "fftune/error.hpp"
#include "problem/outputs.hpp"
#include "problem/pipeline_access.hpp"
#include "problem/spelling.hpp"
#include "problem/text.hpp"

namespace fftune {

using detail::Description;
using detail::Draft;
using detail::Hook;
using detail::PipelineAccess;

struct Pipeline::State {
  std::variant<Draft, Description> said;

  Draft draft() const { return std::get<Draft>(said); }
  Description outline() const {
    return std::holds_alternative<Draft>(said) ? detail::outline(draft()) : std::get<Description>(said);
  }
  /// An outline does without a matrix that is yet to be declared.
  Description with_outputs() const {
    const Draft* const own = std::get_if<Draft>(&said);
    if (own != nullptr) detail::require_matrices(*own);
    return outline();
  }
};

struct Operands::State {
  std::map<std::string, const void*, std::less<>> arrays;
  std::map<std::string, std::complex<double>, std::less<>> scalars;
  std::map<std::string, void*, std::less<>> outputs;
  const void* filter = nullptr;
};

namespace {

template <class Change>
Pipeline changed(Draft draft, const Change& change) {
  change(draft);
  validate_operands(draft);
  return PipelineAccess::pipeline(std::move(draft));
}

const detail::Tensor& output_named(const Description& problem, std::string_view name) {
  if (name.empty()) return problem.output();
  const auto found = std::ranges::find(problem.more_outputs, name, &detail::Tensor::name);
  if (found == problem.more_outputs.end())
    throw InputError("the pipeline has no output " + detail::in_quotes(name));
  return *found;
}

template <class Given>
auto value_of(const Given& given, const std::string& name, const char* kind) {
  const auto found = given.find(name);
  if (found == given.end()) {
    throw InputError(std::string("the ") + kind + " " + detail::in_quotes(name) +
                     " is missing from the operands");
  }
  return found->second;
}

template <class Given>
auto pointer_for(const Given& given, const detail::Tensor& tensor, const char* kind) {
  const auto pointer = value_of(given, tensor.name, kind);
  const auto named = [&] { return std::string("the ") + kind + " " + detail::in_quotes(tensor.name); };
  if (pointer == nullptr) throw InputError(named() + " is null");
  if (reinterpret_cast<std::uintptr_t>(pointer) % bytes_of(tensor.type) != 0)
    throw InputError(named() + " must be aligned to " + std::to_string(bytes_of(tensor.type)) + " bytes");
  return pointer;
}

template <class Given, class Declared, class Name>
void refuse_unknown(const Given& given, const Declared& declared, const Name& name_of, const char* kind) {
  if (given.size() == declared.size()) return;
  for (const auto& entry : given) {
    if (std::ranges::count(declared, entry.first, name_of) != 0) continue;
    throw InputError(std::string("the pipeline has no ") + kind + " " + detail::in_quotes(entry.first));
  }
}

}  // namespace

Pipeline::Pipeline(std::shared_ptr<const State> state) : state_(std::move(state)) {}

Pipeline::Pipeline(const Problem& problem) : Pipeline(PipelineAccess::pipeline(Draft{problem})) {}

Pipeline Pipeline::parse(std::string_view text) {
  return PipelineAccess::pipeline(detail::parse_draft(text));
}

Pipeline& Pipeline::array(std::string_view name, std::string_view type,
                          const std::vector<std::int64_t>& shape) {
  return *this = changed(state_->draft(), [&](Draft& draft) {
    draft.arrays.push_back({std::string(name), detail::parse_array_type(type), shape});
  });
}

Pipeline& Pipeline::scalar(std::string_view name) {
  return *this = changed(state_->draft(),
                         [&](Draft& draft) { draft.scalars.push_back({std::string(name), false}); });
}

Pipeline& Pipeline::complex_scalar(std::string_view name) {
  return *this = changed(state_->draft(),
                         [&](Draft& draft) { draft.scalars.push_back({std::string(name), true}); });
}

Pipeline& Pipeline::load(std::string_view expression) {
  return *this = changed(state_->draft(),
                         [&](Draft& draft) { draft.load = expression_from(expression, Hook::load); });
}

Pipeline& Pipeline::spectrum(std::string_view expression) {
  return *this = changed(state_->draft(),
                         [&](Draft& draft) { draft.spectrum = expression_from(expression, Hook::spectrum); });
}

Pipeline& Pipeline::store(std::string_view expression) {
  return *this = changed(state_->draft(),
                         [&](Draft& draft) { draft.out.store = expression_from(expression, Hook::store); });
}

Pipeline& Pipeline::at(std::string_view subscripts) {
  return *this =
             changed(state_->draft(), [&](Draft& draft) { draft.out.at = detail::place_from(subscripts); });
}

Pipeline& Pipeline::after(std::string_view expression) {
  return *this = changed(state_->draft(),
                         [&](Draft& draft) { draft.out.after = expression_from(expression, Hook::after); });
}

Pipeline& Pipeline::output(std::string_view name, std::string_view words, std::string_view store,
                           std::string_view after, std::string_view at) {
  return *this = changed(state_->draft(), [&](Draft& draft) {
    detail::blaming_output(name, [&] {
      detail::OutputDraft& output =
          draft.more_outputs.emplace_back(detail::parse_output(draft.problem, words));
      output.name = name;
      output.store = expression_from(store, Hook::store);
      output.after = expression_from(after, Hook::after);
      output.at = detail::place_from(at);
    });
    outline(draft);
  });
}

std::string Pipeline::text() const { return PipelineAccess::problem(*this).text(); }
Problem Pipeline::problem() const { return PipelineAccess::bare(PipelineAccess::problem(*this)); }

std::vector<std::int64_t> Pipeline::input_shape() const { return state_->outline().input().shape; }
std::vector<std::int64_t> Pipeline::output_shape(std::string_view name) const {
  return output_named(state_->with_outputs(), name).shape;
}
std::vector<std::int64_t> Pipeline::filter_shape() const {
  const Description problem = state_->outline();
  return problem.filter() != nullptr ? given_filter(problem).shape : std::vector<std::int64_t>();
}

std::string Pipeline::input_type() const { return word_for(state_->outline().input().type); }
std::string Pipeline::output_type(std::string_view name) const {
  return word_for(output_named(state_->with_outputs(), name).type);
}
std::string Pipeline::filter_type() const {
  const Description problem = state_->outline();
  return problem.filter() != nullptr ? word_for(given_filter(problem).type) : "";
}

std::size_t Pipeline::input_bytes() const { return state_->outline().input_bytes(); }
std::size_t Pipeline::output_bytes(std::string_view name) const {
  return name.empty() ? state_->with_outputs().output_bytes()
                      : bytes_of(output_named(state_->with_outputs(), name));
}

Operands::Operands() : state_(std::make_unique<State>()) {}
Operands::Operands(const Operands& other) : state_(std::make_unique<State>(*other.state_)) {}
Operands::~Operands() = default;

Operands& Operands::operator=(const Operands& other) {
  if (this != &other) *state_ = *other.state_;
  return *this;
}

Operands& Operands::array(std::string_view name, const void* data) {
  state_->arrays.insert_or_assign(std::string(name), data);
  return *this;
}

Operands& Operands::scalar(std::string_view name, std::complex<double> value) {
  state_->scalars.insert_or_assign(std::string(name), value);
  return *this;
}

Operands& Operands::output(std::string_view name, void* data) {
  state_->outputs.insert_or_assign(std::string(name), data);
  return *this;
}

Operands& Operands::filter(const void* data) {
  if (data == nullptr) throw InputError("the filter is null");
  state_->filter = data;
  return *this;
}

namespace detail {

Description PipelineAccess::problem(const Pipeline& pipeline) {
  const Draft* draft = std::get_if<Draft>(&pipeline.state_->said);
  return draft != nullptr ? describe(*draft) : pipeline.state_->outline();
}

Problem PipelineAccess::bare(const Description& problem) {
  return needs_pipeline(problem) ? core_of(problem) : problem_of(problem);
}

Draft PipelineAccess::draft(const Pipeline& pipeline) { return pipeline.state_->draft(); }

Pipeline PipelineAccess::pipeline(Draft draft) {
  return Pipeline(std::make_shared<const Pipeline::State>(Pipeline::State{std::move(draft)}));
}

Pipeline PipelineAccess::pipeline(Description problem) {
  return Pipeline(std::make_shared<const Pipeline::State>(Pipeline::State{std::move(problem)}));
}

Operands PipelineAccess::operands(const OperandValues& values, const Description& problem) {
  Operands named;
  for (std::size_t i = 0; i < problem.arrays().size(); ++i)
    named.array(problem.arrays()[i].name, values.arrays.at(i));
  for (std::size_t i = 0; i < problem.scalars.size(); ++i)
    named.scalar(problem.scalars[i].name, values.scalars.at(i));
  for (std::size_t k = 0; k < problem.more_outputs.size(); ++k)
    named.output(problem.more_outputs[k].name, values.more_outputs.at(k));
  if (values.filter != nullptr) named.filter(values.filter);
  return named;
}

OperandValues PipelineAccess::values(const Operands& operands, const Description& problem) {
  const Operands::State& given = *operands.state_;
  OperandValues values{.filter = given.filter};
  for (std::size_t i = 0; i < problem.arrays().size(); ++i)
    values.arrays.at(i) = pointer_for(given.arrays, problem.arrays()[i], "array");
  for (std::size_t i = 0; i < problem.more_outputs.size(); ++i)
    values.more_outputs.at(i) = pointer_for(given.outputs, problem.more_outputs[i], "output");
  for (std::size_t i = 0; i < problem.scalars.size(); ++i) {
    const Scalar& scalar = problem.scalars[i];
    values.scalars.at(i) = value_of(given.scalars, scalar.name, "scalar");
    if (!scalar.complex && values.scalars.at(i).imag() != 0)
      throw InputError("the scalar " + in_quotes(scalar.name) + " is real, but its value is complex");
  }
  refuse_unknown(given.arrays, problem.arrays(), &Tensor::name, "array");
  refuse_unknown(given.outputs, problem.more_outputs, &Tensor::name, "output");
  refuse_unknown(given.scalars, problem.scalars, &Scalar::name, "scalar");
  if (given.filter != nullptr && problem.filter() == nullptr)
    throw InputError(problem.text() + " takes no filter");
  return values;
}

}  // namespace detail
}  // namespace fftune
