#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <map>
#include <memory>
#include <set>

#include <fmt/format.h>
#include <pugixml.hpp>

#include "descriptors/text.hpp"
#include "descriptors/xml/document.hpp"

namespace reeve::descriptors::xml {
namespace {

struct Malformed {
  std::size_t offset;
  std::string message;
  std::string suggestion;
};

// pugixml gives the offset of a node's name or value, which lies past its opening mark.
std::size_t start_of(const pugi::xml_node& node) {
  const auto offset = static_cast<std::size_t>(node.offset_debug());
  switch (node.type()) {
    case pugi::node_element: return offset - std::string_view{"<"}.size();
    case pugi::node_pi:
    case pugi::node_declaration: return offset - std::string_view{"<?"}.size();
    case pugi::node_comment: return offset - std::string_view{"<!--"}.size();
    case pugi::node_cdata: return offset - std::string_view{"<![CDATA["}.size();
    default: return offset;
  }
}

void set_name(Node& node, std::string_view qualified) {
  const std::size_t colon = qualified.find(':');
  const bool has_prefix = colon != std::string_view::npos && colon > 0;
  if (has_prefix) node.prefix = qualified.substr(0, colon);
  node.name = qualified.substr(has_prefix ? colon + 1 : 0);
}

// `reference` is what stands between "&#" and ";".
bool names_a_character(std::string_view reference) {
  const bool hexadecimal = reference.starts_with('x');
  const char* const end = reference.data() + reference.size();
  std::uint32_t code = 0;
  const auto [stop, error] =
      std::from_chars(reference.data() + (hexadecimal ? 1 : 0), end, code, hexadecimal ? 16 : 10);
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return error == std::errc{} && stop == end && code > 0 && code <= 0x10FFFF && !surrogate;
}

// Builds our tree from pugixml's, which gives only the offset at which a node starts. Comments and white space are
// parsed as nodes too, so each node ends where the next one starts.
class TreeBuilder {
 public:
  explicit TreeBuilder(std::shared_ptr<const SourceText> source)
      : source_(std::move(source)), text_(source_->text()), buffer_(text_) {}

  Node build() {
    if (const std::size_t nul = text_.find('\0'); nul != std::string_view::npos) {
      throw Malformed{nul, "this is not XML text: it holds a NUL character", "UTF-16 needs a byte order mark"};
    }
    pugi::xml_document document;
    constexpr unsigned options = pugi::parse_default | pugi::parse_ws_pcdata | pugi::parse_comments | pugi::parse_pi |
                                 pugi::parse_declaration | pugi::parse_doctype | pugi::parse_fragment;
    const pugi::xml_parse_result result =
        document.load_buffer_inplace(buffer_.data(), buffer_.size() + 1, options, pugi::encoding_utf8);
    if (!result) {
      throw Malformed{std::min(static_cast<std::size_t>(result.offset), text_.size()),
                      "this is not well-formed XML: " + lower_case(result.description()),
                      {}};
    }
    const pugi::xml_node root = document.document_element();
    if (root.empty()) throw Malformed{0, trim(text_).empty() ? "the file is empty" : "the file has no XML element", {}};
    for (const pugi::xml_node& node : document.children()) {
      if (node.type() == pugi::node_doctype && start_of(node) > start_of(root)) {
        throw Malformed{text_.rfind("<!DOCTYPE", start_of(node)), "a DOCTYPE must come before the root element", {}};
      }
      const bool text = node.type() == pugi::node_pcdata || node.type() == pugi::node_cdata;
      if ((node.type() == pugi::node_element && node != root) || (text && !trim(node.value()).empty())) {
        throw Malformed{
            skip_blanks(start_of(node)), fmt::format("this is outside the root element <{}>", root.name()), {}};
      }
    }
    return element(root, end_of(root, text_.size()), 1);
  }

 private:
  static std::size_t end_of(const pugi::xml_node& node, std::size_t parent_closing) {
    return node.next_sibling().empty() ? parent_closing : start_of(node.next_sibling());
  }

  std::size_t skip_blanks(std::size_t offset) const {
    return std::min(text_.find_first_not_of(" \t\r\n", offset), text_.size());
  }

  std::size_t offset_of(const char* text) const { return static_cast<std::size_t>(text - buffer_.data()); }

  void count_node(std::size_t offset) {
    if (++nodes_ > max_nodes) {
      throw Malformed{offset, fmt::format("the file has more than {} elements and attributes", max_nodes), {}};
    }
  }

  Node element(const pugi::xml_node& from, std::size_t end, int depth) {
    Node node;
    set_name(node, from.name());
    Extent& extent = node.extent;
    extent.begin = start_of(from);
    extent.end = end;
    extent.closing = text_[end - 2] == '/' ? end : text_.rfind("</", end - 1);
    extent.content = from.first_child().empty() ? extent.closing : start_of(from.first_child());
    node.location = node.text_location = {source_, extent.begin};
    count_node(extent.begin);
    if (depth > max_depth) {
      throw Malformed{extent.begin, fmt::format("elements are nested more than {} deep", max_depth), {}};
    }

    const std::vector<std::string> declared = read_attributes(from, node);
    if (const auto& bound = namespaces_[node.prefix]; !bound.empty()) node.namespace_uri = bound.back().substr(0, 200);
    bool has_text = false;
    for (const pugi::xml_node& child : from.children()) {
      const std::size_t child_end = end_of(child, extent.closing);
      if (child.type() == pugi::node_element) node.children.push_back(element(child, child_end, depth + 1));
      if (child.type() != pugi::node_pcdata && child.type() != pugi::node_cdata) continue;
      if (child.type() == pugi::node_pcdata) check_entities(start_of(child), child_end);
      node.text += child.value();
      if (!has_text && !trim(child.value()).empty()) {
        has_text = true;
        node.text_location = {source_, skip_blanks(offset_of(child.value()))};
      }
    }
    node.text = std::string{trim(node.text)};
    for (const std::string& prefix : declared) namespaces_[prefix].pop_back();
    return node;
  }

  // Returns the prefixes that the element declares.
  std::vector<std::string> read_attributes(const pugi::xml_node& from, Node& node) {
    std::vector<std::string> declared;
    std::set<std::string_view> seen;
    for (const pugi::xml_attribute& written : from.attributes()) {
      const std::size_t offset = offset_of(written.name());
      count_node(offset);
      if (!seen.insert(written.name()).second) {
        throw Malformed{offset, fmt::format("the attribute {} is repeated", written.name()), {}};
      }
      Node attribute{.text = std::string{trim(written.value())}, .attribute = true};
      set_name(attribute, written.name());
      if (attribute.prefix == "xmlns" || (attribute.prefix.empty() && attribute.name == "xmlns")) {
        declared.push_back(attribute.prefix.empty() ? "" : attribute.name);
        namespaces_[declared.back()].push_back(trim(written.value()));
      } else if (attribute.prefix.empty()) {
        const std::size_t value = offset_of(written.value());
        check_entities(value, text_.find(text_[value - 1], value));
        attribute.location = attribute.text_location = {source_, offset};
        node.children.push_back(std::move(attribute));
      } else if (attribute.name == "nil") {
        node.nil = lower_case(attribute.text) == "true" || attribute.text == "1";
      }
    }
    return declared;
  }

  // pugixml leaves an entity that it does not know in the text, and ends the text at &#0;.
  void check_entities(std::size_t begin, std::size_t end) const {
    static constexpr std::array<std::string_view, 5> predefined{"amp", "lt", "gt", "quot", "apos"};
    const std::string_view raw = text_.substr(begin, end - begin);
    for (std::size_t at = raw.find('&'); at != std::string_view::npos; at = raw.find('&', at + 1)) {
      const std::size_t stop = raw.find_first_of("; \t\r\n&=", at + 1);
      if (stop == std::string_view::npos || raw[stop] != ';') continue;
      const std::string_view name = raw.substr(at + 1, stop - at - 1);
      if (name.starts_with('#')) {
        if (!names_a_character(name.substr(1))) throw Malformed{begin + at, "this reference names no character", {}};
      } else if (!contains(predefined, name)) {
        throw Malformed{begin + at, "this entity is not one of XML's five, and no others are expanded",
                        "write the text itself, and &amp; for an ampersand"};
      }
    }
  }

  std::shared_ptr<const SourceText> source_;
  std::string_view text_;
  std::string buffer_;  // pugixml parses this copy in place, so its names and values point into it
  std::map<std::string, std::vector<std::string_view>> namespaces_;
  std::size_t nodes_ = 0;
};

}  // namespace

std::optional<Node> parse_text(std::string text, const std::string& name, SourceRole role, Diagnostics& diagnostics) {
  const auto source = std::make_shared<const SourceText>(name, std::move(text), role);
  try {
    return TreeBuilder{source}.build();
  } catch (const Malformed& malformed) {
    diagnostics.error({source, malformed.offset}, malformed.message, malformed.suggestion);
    return std::nullopt;
  }
}

}  // namespace reeve::descriptors::xml
