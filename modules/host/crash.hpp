// Reports what a process was doing when a module's code crashed it. The server's process and an isolated application's
// work alike: a signal handler, which allocates nothing, sends a record to the process's parent.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "modules/base/stack_capture.hpp"

namespace reeve::host {

/// Describes a call into a module, for the crash record. The viewed strings must outlive the call.
struct CallInfo {
  std::string_view application;
  int version = 0;
  bool is_starting = false;
  std::string_view component;
  std::uint32_t operation = 0;  ///< 0 while a library is opened or closed
  std::string_view message;
};

/// Marks the calling thread as being inside a module. Put one on the stack around each call. Scopes may nest.
class ModuleCallScope {
 public:
  explicit ModuleCallScope(const CallInfo& info);
  ~ModuleCallScope();
  ModuleCallScope(const ModuleCallScope&) = delete;
  ModuleCallScope& operator=(const ModuleCallScope&) = delete;

  /// Null outside a module's code.
  static const CallInfo* innermost();

 private:
  const CallInfo info_;
  const CallInfo* const outer_;
};

struct Crash {
  int signal = 0;  ///< 0 if the module called exit()
  std::string application;
  int version = 0;
  bool is_starting = false;
  std::string component;
  std::string request;
  std::uint32_t operation = 0;  ///< of the innermost call
  std::string message_id;       ///< for REEVE_CONSUME
  StackFrames frames;
};

/// The longest record.
inline constexpr std::size_t crash_record_size = std::size_t{32} << 10U;

/// From now on a fatal signal, or a module's exit(), sends a record to `socket`, which keeps message boundaries. The
/// record is sent twice, first without the stack, because walking the stack may fail.
///
/// With `keeps_handlers`, signals that already have a handler are left to it. A sanitizer reports those and then
/// aborts.
void report_crashes_to(int socket, bool keeps_handlers = false);

/// Empty if `message` is anything but such a record.
std::optional<Crash> read_crash(std::string_view message);

}  // namespace reeve::host
