#include "server/deployment/configuration/secret_files.hpp"

#include <stdexcept>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "descriptors/text.hpp"
#include "descriptors/xml/encoding.hpp"
#include "descriptors/xml/expression.hpp"
#include "server/support/files.hpp"

namespace reeve::deployment {
namespace {

constexpr std::size_t largest_secret = std::size_t{64} << 10U;

std::string read_secret(const std::filesystem::path& file) {
  std::error_code error;
  const std::filesystem::file_status kind = status(file, error);
  if (error) throw std::system_error{error, "cannot read " + file.string()};
  // Reading a pipe or a device might never end.
  if (!is_regular_file(kind)) throw std::runtime_error{file.string() + " is not a regular file"};
  if (file_size(file) > largest_secret) {
    throw std::runtime_error{fmt::format("{} has more than {} KiB", file.string(), largest_secret >> 10U)};
  }
  // An editor on Windows may have added a byte order mark, which must not become part of a password.
  const descriptors::xml::Decoded secret = descriptors::xml::decode(read_file(file));
  if (!secret.problem.empty() || secret.text.find('\0') != std::string::npos) {
    throw std::runtime_error{file.string() + " is not text in UTF-8"};
  }
  return std::string{descriptors::trim(secret.text)};
}

}  // namespace

descriptors::Environment environment_with_files(std::filesystem::path folder) {
  return [folder = std::move(folder)](const std::string& name) -> std::optional<std::string> {
    using descriptors::xml::file_prefix;
    if (!name.starts_with(file_prefix)) return descriptors::process_environment(name);
    return read_secret(folder / name.substr(file_prefix.size()));
  };
}

}  // namespace reeve::deployment
