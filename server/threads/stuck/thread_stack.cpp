#include "server/threads/stuck/thread_stack.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "modules/base/mutex.hpp"
#include "server/threads/stuck/symbols.hpp"

namespace reeve::threads {
namespace {

Mutex remote_readers_mutex;
std::set<const RemoteStackSource::Reader*> remote_readers GUARDED_BY(remote_readers_mutex);

StackFrames remote_frames_of(pid_t thread_id) {
  StackFrames frames;
  const Lock lock{remote_readers_mutex};
  for (const auto* reader : remote_readers) std::ranges::copy((*reader)(thread_id), std::back_inserter(frames));
  return frames;
}

}  // namespace

std::vector<std::string> stack_of(pid_t thread_id) {
  StackFrames frames = remote_frames_of(thread_id);
  std::ranges::copy(capture_stack(thread_id), std::back_inserter(frames));
  return describe_frames(frames);
}

RemoteStackSource::RemoteStackSource(Reader reader) : reader_(std::move(reader)) {
  const Lock lock{remote_readers_mutex};
  remote_readers.insert(&reader_);
}

RemoteStackSource::~RemoteStackSource() {
  const Lock lock{remote_readers_mutex};
  remote_readers.erase(&reader_);
}

}  // namespace reeve::threads
