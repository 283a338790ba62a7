// Reads what a child process prints, line by line. Thread-safe.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "modules/base/mutex.hpp"
#include "modules/base/unique_fd.hpp"

namespace reeve::host {

enum class OutputStream : std::uint8_t { standard_output, standard_error };

class ProcessOutput {
 public:
  using LineHandler = std::function<void(OutputStream, std::string_view line)>;

  /// A longer line is cut into several.
  static constexpr std::size_t longest_line = 4096;
  static constexpr std::size_t lines_kept = 20;

  /// `on_line` is called under this object's lock, and not for empty lines.
  explicit ProcessOutput(LineHandler on_line) : on_line_(std::move(on_line)) {}

  /// Makes the stream's pipe, and returns the end for the child. Throws loader::LoadError.
  UniqueFd open(OutputStream stream) EXCLUDES(mutex_);

  /// What to poll. It is -1 once every writer has closed the pipe.
  int descriptor(OutputStream stream) const EXCLUDES(mutex_);

  /// Handles the whole lines that have arrived. It does not block, and reads at most one pipe's capacity.
  void read_available() EXCLUDES(mutex_);

  /// Also handles a last line that has no line break, and returns the last `lines_kept` lines of both streams.
  std::vector<std::string> flush() EXCLUDES(mutex_);

 private:
  struct Pipe {
    OutputStream stream;
    UniqueFd read_end{};
    bool is_closed = false;
    std::string line{};
  };

  void read_from(Pipe& pipe) REQUIRES(mutex_);
  void end_line(Pipe& pipe) REQUIRES(mutex_);

  const LineHandler on_line_;
  mutable Mutex mutex_;
  std::array<Pipe, 2> pipes_ GUARDED_BY(mutex_){{{OutputStream::standard_output}, {OutputStream::standard_error}}};
  std::deque<std::string> last_lines_ GUARDED_BY(mutex_);
};

}  // namespace reeve::host
