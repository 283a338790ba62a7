// The error policy. Bad input is a diagnostic, or an exception whose text is fit for the operator. A doubtful
// invariant is logged. A broken one aborts.
#pragma once

#include <exception>
#include <string>

namespace reeve {

[[noreturn]] void abort_on(const char* broken, const char* file, int line);

/// Throws std::system_error for the current errno. `attempt` reads like "cannot open /a/file".
[[noreturn]] void throw_errno(const std::string& attempt);

/// what(), but in plainer words for the standard library's errors about files.
std::string text_of(const std::exception& error);

}  // namespace reeve

/// Checked in every build.
#define REEVE_INVARIANT(condition) ((condition) ? void() : ::reeve::abort_on(#condition, __FILE__, __LINE__))
