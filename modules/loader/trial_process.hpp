// The throw-away process in which try_library() loads a library.
//
// Its standard input holds the request, as fields of wire.hpp: the Retention, whether to run REEVE_MODULE, and the
// context parameters. It writes each step to report_fd as it reaches it, so the report shows how far it got before it
// died. The exit status alone would not do, because a static constructor can call exit(0).
#pragma once

#include <filesystem>
#include <string_view>

namespace reeve::loader {

/// The argument with which the server's program and the host program run a trial. The library's path follows it.
inline constexpr std::string_view trial_verb = "try-library";

/// A report is a list of pairs: one of these, and a text.
enum class TrialStep : unsigned char {
  loading = 1,
  refused,  ///< the text is the reason
  registering,
  registered,        ///< the text is the answer to REEVE_REGISTER
  register_threw,    ///< the text is the exception's
  needs_the_server,  ///< REEVE_MODULE has used the SDK for more than logging
  unloading,
  passed,
};

/// The spawned process's whole work.
[[noreturn]] void run_trial(const std::filesystem::path& copy);

}  // namespace reeve::loader
