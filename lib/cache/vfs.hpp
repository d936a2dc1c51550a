#pragma once

namespace fftune::detail::cache {

/// The name under which SQLite opens databases as LockedFiles. Connections that do not ask for it, such as
/// the program's own, are as before.
const char* vfs_name(bool may_peek);

}  // namespace fftune::detail::cache
