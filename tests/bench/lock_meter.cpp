// Preloaded into a server of any release, this counts how often each mutex is taken and how long it is held. It keeps
// its table in the file that REEVE_LOCK_TABLE names, where locks.py reads it. A hold includes one reading of the clock.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace {

/// Only the thread that holds the mutex writes the fields after its address.
struct Row {
  std::atomic<const void*> mutex;
  std::int64_t takes;
  std::int64_t held_ns;
  std::int64_t event_threads;  ///< a bit for each that has taken it
  std::int64_t taken_at;
};

constexpr std::size_t rows = 65536;
Row* table = nullptr;

[[gnu::constructor]] void open_table() {
  const char* path = std::getenv("REEVE_LOCK_TABLE");
  const int file = path != nullptr ? ::open(path, O_RDWR | O_CLOEXEC) : -1;
  void* mapped = ::mmap(nullptr, rows * sizeof(Row), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (mapped != MAP_FAILED) table = static_cast<Row*>(mapped);
}

std::int64_t now_ns() { return std::chrono::steady_clock::now().time_since_epoch().count(); }

/// 0 unless the thread is named event-N. The name is read again now and then, since it is set after the thread starts.
std::int64_t bit_of_event_thread() {
  thread_local std::int64_t bit = 0;
  thread_local unsigned calls = 0;
  if (calls++ % 1024 == 0) {
    std::array<char, 16> name{};
    ::prctl(PR_GET_NAME, name.data());
    const std::string_view text = name.data();
    bit = text.starts_with("event-") ? std::int64_t{1} << (text.back() % 16) : 0;
  }
  return bit;
}

/// Null if the table is absent, or too full near this mutex's place.
Row* row_of(const void* mutex) {
  const std::size_t place = reinterpret_cast<std::uintptr_t>(mutex) * 0x9e3779b97f4a7c15U >> 48U;
  for (std::size_t step = 0; table != nullptr && step < 64; ++step) {
    Row& row = table[(place + step) % rows];
    const void* found = row.mutex.load();
    if (found == nullptr && row.mutex.compare_exchange_strong(found, mutex)) return &row;
    if (found == mutex) return &row;
  }
  return nullptr;
}

int note_taken(const void* mutex, int result) {
  if (Row* row = result == 0 ? row_of(mutex) : nullptr) {
    ++row->takes;
    row->event_threads |= bit_of_event_thread();
    row->taken_at = now_ns();
  }
  return result;
}

void note_released(const void* mutex) {
  const std::int64_t now = now_ns();
  if (Row* row = row_of(mutex); row != nullptr && row->taken_at != 0) row->held_ns += now - row->taken_at;
}

template <auto function>
auto* next_definition(const char* name) {
  static auto* const found = reinterpret_cast<decltype(function)>(::dlsym(RTLD_NEXT, name));
  return found;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved ones
extern "C" {

int pthread_mutex_lock(pthread_mutex_t* mutex) {
  return note_taken(mutex, next_definition<pthread_mutex_lock>(__func__)(mutex));
}

int pthread_mutex_trylock(pthread_mutex_t* mutex) {
  return note_taken(mutex, next_definition<pthread_mutex_trylock>(__func__)(mutex));
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) {
  note_released(mutex);
  return next_definition<pthread_mutex_unlock>(__func__)(mutex);
}

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  note_released(mutex);
  const int result = next_definition<pthread_cond_wait>(__func__)(condition, mutex);
  note_taken(mutex, 0);
  return result;
}

int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock, const timespec* time) {
  note_released(mutex);
  const int result = next_definition<pthread_cond_clockwait>(__func__)(condition, mutex, clock, time);
  note_taken(mutex, 0);
  return result;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
