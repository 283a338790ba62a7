#include "server/support/random.hpp"

#include <stdexcept>

#include <boost/algorithm/hex.hpp>
#include <openssl/rand.h>

namespace reeve {

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(count)) != 1) {
    throw std::runtime_error{"the system gives no random numbers"};
  }
  return bytes;
}

std::string random_hex(std::size_t bytes) { return boost::algorithm::hex_lower(random_bytes(bytes)); }

}  // namespace reeve
