// Describes the stack of one of the server's threads, with the part of it that lies in an application's own process.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "modules/base/stack_capture.hpp"

namespace reeve::threads {

/// One line for each frame, such as "render_report() in libshop.so+0x1a2b". If the thread is in a call to another
/// process, the frames there come first. Each part is innermost first, and is empty if its thread is gone or does not
/// answer within a second. Thread-safe; it blocks, so not for event threads.
std::vector<std::string> stack_of(pid_t thread_id);

/// While it exists, stack_of() asks it for the frames that another process runs on behalf of a thread.
class RemoteStackSource {
 public:
  using Reader = std::function<StackFrames(pid_t thread_id)>;

  explicit RemoteStackSource(Reader reader);
  /// Waits for a stack_of() that is using the reader.
  ~RemoteStackSource();
  RemoteStackSource(const RemoteStackSource&) = delete;
  RemoteStackSource& operator=(const RemoteStackSource&) = delete;

 private:
  const Reader reader_;
};

}  // namespace reeve::threads
