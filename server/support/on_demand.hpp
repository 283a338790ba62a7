// System libraries that are loaded when they are first needed. Linking libpq and libarchive would bring some thirty
// others into every verb, trial and isolated process, and double both its memory and the time that it takes to start.
#pragma once

/// Declares a member that points to the library's function of the same name.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
#define REEVE_ON_DEMAND(library, function) \
  decltype(&::function) function = reinterpret_cast<decltype(&::function)>(reeve::find_function(library, #function))
// NOLINTEND(bugprone-macro-parentheses)

namespace reeve {

/// Throws std::runtime_error. The library stays loaded.
void* find_function(const char* library, const char* function);

}  // namespace reeve
