#include "fftune/options.hpp"

#include <nanobind/stl/map.h>

#include <map>

#include "bindings.hpp"
#include "runtime/config/settings.hpp"

namespace fftune::python {
namespace {

template <class Value>
Value value_of(const std::string& name, nb::handle given) {
  Value value;
  if (nb::try_cast(given, value)) return value;
  throw nb::type_error(("the option " + name + " cannot be " + nb::repr(given).c_str()).c_str());
}

void set_option(Options& options, const std::string& name, nb::handle given) {
  using Counts = std::vector<std::int64_t>;
  using Texts = std::vector<std::string>;
  const std::map<std::string, std::optional<std::string>*> texts{
      {"cache", &options.cache}, {"log", &options.log}, {"profile", &options.profile}};
  const std::map<std::string, Counts*> lists{{"tile", &options.tile},   {"streams", &options.streams},
                                             {"block", &options.block}, {"grid", &options.grid},
                                             {"ept", &options.ept},     {"fpb", &options.fpb}};
  if (texts.contains(name)) {
    *texts.at(name) = value_of<std::string>(name, given);
  } else if (lists.contains(name)) {
    *lists.at(name) = value_of<Counts>(name, given);
  } else if (name == "device") {
    options.device = value_of<int>(name, given);
  } else if (name == "mode") {
    options.mode = parse_mode(value_of<std::string>(name, given));
  } else if (name == "memory") {
    options.memory = MemoryLimit::parse(nb::str(given).c_str());
  } else if (name == "time_limit" || name == "total_time_limit") {
    (name == "time_limit" ? options.time_limit : options.total_time_limit) = value_of<double>(name, given);
  } else if (name == "site_cache") {
    options.site_cache = value_of<Texts>(name, given);
  } else if (name == "strategy") {
    options.strategy = value_of<Texts>(name, given);
  } else if (name == "only") {
    options.only = value_of<std::map<std::string, Counts>>(name, given);
  } else {
    throw nb::type_error(("there is no option '" + name + "'").c_str());
  }
}

}  // namespace

void bind_options(nb::module_& module) {
  nb::class_<Options> type(module, "Options");
  type.def_prop_ro("mode", [](const Options& self) { return to_string(detail::resolve(self).mode); });
  type.def("__init__", [](Options* self, const nb::dict& given) {
    Options options;
    for (const auto& [name, value] : given) set_option(options, nb::cast<std::string>(name), value);
    detail::resolve(options);  // so that a bad value fails where it is given
    new (self) Options(std::move(options));
  });
}

}  // namespace fftune::python
