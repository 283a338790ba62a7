#include "server/http/internal/transport/unix_address.hpp"

#include <fcntl.h>

#include <system_error>

#include <fmt/core.h>

#include "server/support/errors.hpp"

namespace reeve::http {

UnixAddress::UnixAddress(const std::filesystem::path& path) {
  const std::filesystem::path folder = path.has_parent_path() ? path.parent_path() : ".";
  folder_ = UniqueFd{::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
  if (!folder_) throw_errno("cannot open " + folder.string());
  const std::string route = fmt::format("/proc/self/fd/{}/{}", folder_.get(), path.filename().string());
  if (route.size() >= sizeof address_.sun_path) {
    throw std::system_error{std::make_error_code(std::errc::filename_too_long), "cannot use " + path.string()};
  }
  route.copy(address_.sun_path, route.size());
}

}  // namespace reeve::http
