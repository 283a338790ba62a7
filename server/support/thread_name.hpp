// JBoss's thread-name-pattern, and the kernel's limit on names.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace reeve {

/// The calling thread's full name. Empty unless a ThreadFactory started the thread.
inline thread_local std::string_view this_thread_name;

struct ThreadNameParts {
  std::string_view group;
  std::uint64_t factory_number = 0;
  std::uint64_t number_in_factory = 0;
  std::uint64_t global_number = 0;
  pid_t thread_id = 0;
};

/// Unknown tokens vanish, as in JBoss.
std::string expand_thread_name(std::string_view pattern, const ThreadNameParts& parts);

/// At most 15 bytes. The last number in the name survives, since it is what tells a pool's threads apart.
std::string kernel_thread_name(std::string_view name);

}  // namespace reeve
