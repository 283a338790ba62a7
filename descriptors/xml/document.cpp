#include "descriptors/xml/document.hpp"

#include <cerrno>
#include <fstream>
#include <memory>
#include <system_error>

#include <fmt/format.h>

#include "descriptors/xml/encoding.hpp"

namespace reeve::descriptors::xml {

const Node* Node::find(std::string_view child) const {
  for (const Node& node : children) {
    if (!node.attribute && node.name == child) return &node;
  }
  return nullptr;
}

std::string_view Node::text_of(std::string_view child) const {
  const Node* node = find(child);
  return node == nullptr || node->nil ? std::string_view{} : node->text;
}

std::optional<std::string> read_file(const std::filesystem::path& path, const std::string& name,
                                     Diagnostics& diagnostics) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);  // fails for all but regular files
  if (!error && size > max_file_size) {
    diagnostics.error(Location{name}, fmt::format("the file has {} bytes, and a descriptor may have {} MiB", size,
                                                  max_file_size >> 20U));
    return std::nullopt;
  }
  if (!error) {
    std::string bytes(size, '\0');
    std::ifstream file{path, std::ios::binary};
    if (file.read(bytes.data(), static_cast<std::streamsize>(size))) return bytes;
    error = {file.eof() ? EIO : errno, std::generic_category()};
  }
  diagnostics.error(Location{name}, "cannot read the file: " + error.message());
  return std::nullopt;
}

std::optional<Node> parse_bytes(std::string_view bytes, const std::string& name, SourceRole role,
                                Diagnostics& diagnostics) {
  Decoded decoded = decode(bytes);
  if (decoded.problem.empty()) return parse_text(std::move(decoded.text), name, role, diagnostics);
  const std::size_t offset = decoded.text.size();
  diagnostics.error(
      {std::make_shared<const SourceText>(name, std::move(decoded.text), role), offset}, decoded.problem,
      R"(save the file as UTF-8, or declare its encoding: <?xml version="1.0" encoding="windows-1252"?>)");
  return std::nullopt;
}

}  // namespace reeve::descriptors::xml
