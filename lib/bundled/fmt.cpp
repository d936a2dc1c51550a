// Our private copy of what libfmt.so holds. In header-only mode, every other file would compile it again.

#define FMT_HEADER_ONLY
#undef FMT_SHARED
// It marks the functions that the other files expect to link.
#define FMT_API __attribute__((used))
#include <fmt/format.h>
