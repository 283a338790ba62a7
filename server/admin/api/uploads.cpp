#include "server/admin/api/uploads.hpp"

#include <fstream>
#include <stdexcept>

#include "descriptors/text.hpp"
#include "server/deployment/store/unpack.hpp"
#include "server/support/base64.hpp"
#include "server/support/errors.hpp"
#include "server/support/random.hpp"

namespace reeve::admin {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::hours upload_lifetime{1};
constexpr std::size_t upload_id_bytes = 8;

bool is_upload_id(const std::string& id) {
  return id.size() == 2 * upload_id_bytes && id.find_first_not_of("0123456789abcdef") == std::string::npos;
}

}  // namespace

std::string Uploads::begin(const std::string& file_name) const {
  if (file_name.empty() || file_name.starts_with('.') ||
      file_name.find_first_of(std::string{'/', '\0'}) != std::string::npos) {
    throw std::runtime_error{descriptors::quote(file_name) + " is not the plain name of a file"};
  }
  create_directories(folder_);
  for (const fs::path& old : std::vector<fs::path>{fs::directory_iterator{folder_}, {}}) {
    std::error_code gone;
    if (last_write_time(old, gone) < fs::file_time_type::clock::now() - upload_lifetime) remove_all(old, gone);
  }
  std::string id = random_hex(upload_id_bytes);
  create_directory(folder_ / id);
  if (!std::ofstream{folder_ / id / file_name})
    throw_errno("cannot keep an upload named " + descriptors::quote(file_name));
  return id;
}

void Uploads::append(const std::string& id, std::string_view piece) const {
  const fs::path file = file_of(id);
  const std::optional<std::string> bytes = decode_base64(piece);
  if (!bytes) throw std::runtime_error{"the request's 'data' must be in base64"};
  if (const std::uint64_t most = deployment::UnpackLimits{}.bytes; file_size(file) + bytes->size() > most) {
    discard(id);
    throw std::runtime_error{"an upload may have at most " + std::to_string(most >> 20U) + " MiB"};
  }
  std::ofstream output{file, std::ios::binary | std::ios::app};
  output << *bytes;
  output.close();
  if (!output) throw_errno("cannot write " + file.string());
}

fs::path Uploads::file_of(const std::string& id) const {
  std::error_code unknown;
  const fs::directory_iterator entry =
      is_upload_id(id) ? fs::directory_iterator{folder_ / id, unknown} : fs::directory_iterator{};
  if (entry == fs::directory_iterator{}) throw std::runtime_error{"there is no upload " + descriptors::quote(id)};
  return entry->path();
}

void Uploads::discard(const std::string& id) const {
  std::error_code ignored;  // a later upload removes what is left
  if (is_upload_id(id)) remove_all(folder_ / id, ignored);
}

}  // namespace reeve::admin
