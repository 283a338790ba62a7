#include "server/containers/boundary/active_calls.hpp"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <set>
#include <span>
#include <utility>

#include "server/support/errors.hpp"

namespace reeve::containers {

/// All zeros is a free row. It is aligned so that no two threads write to one cache line.
struct alignas(64) ActiveCallRow {
  bool is_taken;  ///< accessed atomically
  bool is_starting;
  std::uint8_t name_size;  ///< 0 while the thread is in no application's code
  int version;
  std::array<char, 248> name;
};

namespace {

/// Threads beyond this number are not recorded.
constexpr std::size_t active_call_rows = 8192;
constexpr std::size_t active_call_bytes = active_call_rows * sizeof(ActiveCallRow);

std::span<ActiveCallRow> recorded_rows;

/// The calling thread's row, which it takes at its first call and frees when it ends.
class OwnRow {
 public:
  OwnRow() {
    for (ActiveCallRow& row : recorded_rows) {
      if (std::atomic_ref<bool>{row.is_taken}.exchange(true)) continue;
      row_ = &row;
      break;
    }
  }
  ~OwnRow() {
    if (row_ != nullptr) std::atomic_ref<bool>{row_->is_taken}.store(false);
    row_ = nullptr;
  }
  OwnRow(const OwnRow&) = delete;
  OwnRow& operator=(const OwnRow&) = delete;

  /// Records that the thread is in `call`, or in none if that is null. Returns the call that it was in.
  const host::CallInfo* enter(const host::CallInfo* call) {
    if (row_ == nullptr) return nullptr;
    row_->name_size = 0;
    if (call != nullptr) {
      row_->version = call->version;
      row_->is_starting = call->is_starting;
      row_->name_size = static_cast<std::uint8_t>(call->application.copy(row_->name.data(), row_->name.size()));
    }
    return std::exchange(call_, call);
  }

 private:
  ActiveCallRow* row_ = nullptr;
  const host::CallInfo* call_ = nullptr;
};

OwnRow& own_row() {
  thread_local OwnRow row;
  return row;
}

ActiveCallRow* map_shared_rows() {
  void* memory = ::mmap(nullptr, active_call_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw_errno("cannot share memory with the server");
  return static_cast<ActiveCallRow*>(memory);
}

}  // namespace

ActiveCalls::ActiveCalls() : rows_(map_shared_rows()) {}

ActiveCalls::~ActiveCalls() { ::munmap(rows_, active_call_bytes); }

void ActiveCalls::record_this_process() { recorded_rows = {rows_, active_call_rows}; }

std::vector<ActiveVersion> ActiveCalls::versions() const {
  std::set<ActiveVersion> found;
  for (const ActiveCallRow& row : std::span{rows_, active_call_rows}) {
    // A module may have written anywhere in the server's memory.
    if (row.name_size == 0 || row.name_size > row.name.size()) continue;
    found.insert({std::string{row.name.data(), row.name_size}, row.version, row.is_starting});
  }
  return {found.begin(), found.end()};
}

ActiveCallScope::ActiveCallScope(const host::CallInfo* call) : outer_(own_row().enter(call)) {}

ActiveCallScope::~ActiveCallScope() { own_row().enter(outer_); }

}  // namespace reeve::containers
