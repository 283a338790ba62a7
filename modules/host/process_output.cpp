#include "modules/host/process_output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <utility>

#include "modules/loader/load_error.hpp"

namespace reeve::host {

UniqueFd ProcessOutput::open(OutputStream stream) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) loader::throw_system_failure("cannot open a pipe");
  ::fcntl(ends[0], F_SETFL, O_NONBLOCK);  // the child's end blocks, as a program expects
  const Lock lock{mutex_};
  pipes_[static_cast<std::size_t>(stream)].read_end = UniqueFd{ends[0]};
  return UniqueFd{ends[1]};
}

int ProcessOutput::descriptor(OutputStream stream) const {
  const Lock lock{mutex_};
  const Pipe& pipe = pipes_[static_cast<std::size_t>(stream)];
  return pipe.is_closed ? -1 : pipe.read_end.get();
}

void ProcessOutput::read_available() {
  const Lock lock{mutex_};
  for (Pipe& pipe : pipes_) read_from(pipe);
}

std::vector<std::string> ProcessOutput::flush() {
  const Lock lock{mutex_};
  for (Pipe& pipe : pipes_) {
    read_from(pipe);
    end_line(pipe);
  }
  return {last_lines_.begin(), last_lines_.end()};
}

void ProcessOutput::read_from(Pipe& pipe) {
  std::array<char, std::size_t{64} << 10U> buffer;
  const ssize_t size = ::read(pipe.read_end.get(), buffer.data(), buffer.size());
  if (size == 0) pipe.is_closed = true;
  if (size <= 0) return;
  for (const char byte : std::string_view{buffer.data(), static_cast<std::size_t>(size)}) {
    if (byte != '\n') pipe.line += byte;
    if (byte == '\n' || pipe.line.size() == longest_line) end_line(pipe);
  }
}

void ProcessOutput::end_line(Pipe& pipe) {
  if (pipe.line.empty()) return;
  on_line_(pipe.stream, pipe.line);
  last_lines_.push_back(std::exchange(pipe.line, {}));
  if (last_lines_.size() > lines_kept) last_lines_.pop_front();
}

}  // namespace reeve::host
