// Sends some calls of another module's built-in functions to Python, and leaves the others nearly as quick
// as they were. Each function stays the object that it is, with its hash, so names imported earlier follow,
// and compilers and tables that know it still do. The GIL guards all of this.

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

#include "bindings.hpp"
#include "fftune/error.hpp"

namespace fftune::python {
namespace {

/// PyCFunctionObject, which the stable ABI does not declare.
struct Builtin {
  PyObject base;
  PyMethodDef* definition;
  PyObject* self;
  PyObject* module;
  PyObject* weak_references;
  vectorcallfunc vectorcall;  ///< Python tries it first. Null where the function takes a tuple.
};

/// Its objects are never released, since a call may be under way at any time.
struct Detour {
  Builtin* function;
  PyObject* original;
  PyObject* target;
  PyObject* left_alone;
  std::uint64_t refusals = 0;  ///< in a row
};

struct Gate {
  PyObject* classes = nullptr;
  PyObject* objections = nullptr;
  PyObject* size_name = nullptr;
  Py_ssize_t least_bytes = 0;
};

// Never destroyed, for the sake of daemon threads.
std::vector<Detour>& detours = *new std::vector<Detour>;
Gate gate;

/// A failure counts as true.
bool holds(PyObject* question) {
  const nb::object answer = nb::steal(PyObject_CallNoArgs(question));
  return !answer.is_valid() || PyObject_IsTrue(answer.ptr()) != 0;
}

/// With no period, since a program's step might have the same.
bool one_in(std::uint32_t calls) {
  static auto& numbers = *new std::minstd_rand;
  return numbers() % calls == 0;
}

/// A small call pays for one question and one attribute.
bool admits(Detour& detour, PyObject* first) {
  constexpr std::uint32_t kOneInThoseLeftAlone = 32;
  if (PySequence_Contains(gate.classes, reinterpret_cast<PyObject*>(Py_TYPE(first))) != 1) return false;
  if (holds(PyTuple_GetItem(gate.objections, 0))) return false;
  const nb::object bytes = nb::steal(PyObject_GetAttr(first, gate.size_name));
  if (!bytes.is_valid() || PyLong_AsSsize_t(bytes.ptr()) < gate.least_bytes) return false;
  const bool is_left_alone = PySet_Contains(detour.left_alone, bytes.ptr()) != 0;
  if (is_left_alone && !one_in(kOneInThoseLeftAlone)) return false;
  for (Py_ssize_t i = 1; i < PyTuple_Size(gate.objections); ++i) {
    if (holds(PyTuple_GetItem(gate.objections, i))) return false;
  }
  if (!is_left_alone) detour.refusals = 0;
  return true;
}

PyObject* enter(PyObject* function, PyObject* const* arguments, std::size_t count, PyObject* keywords) {
  // Even the look at a call adds 5% to the smallest, so after many of those only some get it.
  constexpr std::uint64_t kManyRefusals = 1024;
  constexpr std::uint32_t kOneIn = 7;
  Detour& detour = *std::ranges::find(detours, reinterpret_cast<Builtin*>(function), &Detour::function);
  bool is_admitted = false;
  if (PyVectorcall_NARGS(count) > 0 && (++detour.refusals < kManyRefusals || one_in(kOneIn))) {
    is_admitted = admits(detour, *arguments);
    PyErr_Clear();
  }
  return PyObject_Vectorcall(is_admitted ? detour.target : detour.original, arguments, count, keywords);
}

/// Gives a function that always does what this one does now.
nb::object add_detour(nb::object function, nb::callable target, nb::set left_alone) {
  auto* const builtin = reinterpret_cast<Builtin*>(function.ptr());
  const bool is_as_declared =
      Py_TYPE(function.ptr()) == &PyCFunction_Type &&
      nb::cast<std::size_t>(function.type().attr("__basicsize__")) == sizeof(Builtin) &&
      builtin->vectorcall == nullptr &&
      builtin->definition->ml_meth == PyCFunction_GetFunction(function.ptr());
  if (!is_as_declared)
    throw InputError(std::string("fftune cannot stand behind ") + nb::repr(function).c_str());
  const nb::object original =
      nb::steal(PyCFunction_NewEx(builtin->definition, builtin->self, builtin->module));
  if (!original.is_valid()) throw nb::python_error();
  function.release();
  detours.push_back({builtin, original.inc_ref().ptr(), target.release().ptr(), left_alone.release().ptr()});
  return original;
}

void open_detours(nb::tuple classes, nb::tuple objections, Py_ssize_t least_bytes) {
  for (PyObject* old : {gate.classes, gate.objections, gate.size_name}) Py_XDECREF(old);
  gate = {classes.release().ptr(), objections.release().ptr(), PyUnicode_InternFromString("nbytes"),
          least_bytes};
  for (const Detour& detour : detours) detour.function->vectorcall = enter;
}

void close_detours() {
  for (const Detour& detour : detours) detour.function->vectorcall = nullptr;
}

}  // namespace

void bind_detours(nb::module_& module) {
  module.def("add_detour", add_detour);
  module.def("open_detours", open_detours);
  module.def("close_detours", close_detours);
}

}  // namespace fftune::python
