#include "file_operands.hpp"

#include "device/cuda.hpp"
#include "fftune/error.hpp"
#include "fftune/options.hpp"
#include "file_types.hpp"
#include "graph/layout.hpp"
#include "npy/convert.hpp"
#include "problem/text.hpp"

namespace fftune::cli {
namespace {

/// The file's own type if it can be read as it lies, or if expressions see it as no Real.
detail::ElementType array_type_for(const npy::Header& header) {
  const npy::Family family = header.dtype.family;
  if (family == npy::Family::boolean) return {detail::Storage::boolean, false};
  if ((family == npy::Family::integer || family == npy::Family::natural) && header.dtype.bytes == 8)
    return {detail::Storage::i64, false};
  const std::optional<detail::ElementType> own = element_type_of(header.dtype);
  if (own && npy::is_usable_as(header, dtype_of(*own))) return *own;
  return {detail::storage_for(precision_of(header.dtype)), family == npy::Family::complex};
}

}  // namespace

FileOperands::FileOperands(const CommandLine& arguments) {
  for (const Named& scalar : named_values_of(arguments, "scalar"))
    operands_.scalar(scalar.name, number_of(scalar));
  for (const auto& [name, path] : named_values_of(arguments, "array")) {
    if (path.empty()) throw InputError("--array " + name + " needs a file, as in --array w=window.npy");
    files_.try_emplace(name, path);
  }
}

void FileOperands::declare(Pipeline& pipeline, const Named& array) const {
  const npy::Header& header = files_.at(array.name).header();
  pipeline.array(array.name, detail::word_for(array_type_for(header)), header.shape);
}

void FileOperands::upload(int device, const std::string& neighbour) {
  for (auto& [name, file] : files_) {
    const npy::Dtype dtype = dtype_of(array_type_for(file.header()));
    if (device == kHostDevice) {
      operands_.array(name, file.data_as(dtype, neighbour));
      continue;
    }
    const detail::DeviceGuard guard(device);
    const detail::DeviceBuffer& buffer = buffers_.emplace_back(file.header().elements() * dtype.bytes);
    detail::check(
        cudaMemcpy(buffer.data(), file.data_as(dtype, neighbour), buffer.size(), cudaMemcpyHostToDevice),
        "copying the array " + name);
    // From pageable memory, the copy may still be under way when the call returns.
    detail::check(cudaStreamSynchronize(nullptr), "copying the array " + name);
    operands_.array(name, buffer.data());
  }
}

}  // namespace fftune::cli
