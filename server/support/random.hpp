// Unguessable bytes, from OpenSSL. Thread-safe.
#pragma once

#include <cstddef>
#include <string>

namespace reeve {

std::string random_bytes(std::size_t count);

/// `bytes` random bytes as twice as many lower-case hexadecimal digits.
std::string random_hex(std::size_t bytes);

}  // namespace reeve
