// The input is descriptors with form feeds between them. Each is filed by its root element, and together they are read
// as one domain and one application with its plan, as `reeve explain` reads them.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>

#include <boost/json.hpp>

#include "descriptors/config_editor.hpp"
#include "descriptors/explain.hpp"
#include "descriptors/read.hpp"
#include "descriptors/xml/document.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/server/support/temp_folder.hpp"

namespace reeve::fuzz {
namespace {

using namespace descriptors;
namespace fs = std::filesystem;

/// Texts by root element. One that is not well-formed has none.
using Documents = std::map<std::string, std::string, std::less<>>;

std::optional<xml::Node> parse(std::string_view bytes) {
  Diagnostics diagnostics;
  auto tree = xml::parse_bytes(bytes, "input.xml", SourceRole::descriptor, diagnostics);
  require(tree.has_value() != diagnostics.has_errors(), "a file is either read or reported");
  return tree;
}

/// The editor cuts the text at these offsets.
void check_extents(const xml::Node& node) {
  const xml::Extent& extent = node.extent;
  require(extent.begin < extent.content && extent.content <= extent.closing && extent.closing <= extent.end,
          "an element's tags and content are in order");
  std::size_t reached = extent.content;
  for (const xml::Node& child : node.children) {
    if (child.attribute) continue;
    require(reached <= child.extent.begin && child.extent.end <= extent.closing, "children lie within their parent");
    reached = child.extent.end;
    check_extents(child);
  }
}

bool same_tree(const xml::Node& a, const xml::Node& b) {
  return a.name == b.name && a.text == b.text && a.nil == b.nil && a.location.line() == b.location.line() &&
         a.text_location.line() == b.text_location.line() && std::ranges::equal(a.children, b.children, same_tree);
}

void check_line_ends(std::string_view bytes, const xml::Node& tree) {
  const auto is_plain = [](unsigned char byte) { return byte != '\0' && byte != '\r' && byte < 0x80; };
  if (!std::ranges::all_of(bytes, is_plain) || bytes.find("encoding") != std::string_view::npos) return;
  const auto other = parse(replaced(bytes, "\n", "\r\n"));
  require(other && same_tree(tree, *other), "CRLF changes neither values nor line numbers");
}

bool shows(const std::string& config, Kind kind, const std::string& name, const std::string& key,
           const std::string& value) {
  const auto settings = config_show(config, kind, name).at(0).settings;
  return std::ranges::count(settings, std::pair{key, value}) > 0;
}

void check_editor(const std::string& config) {
  const std::string name = "made <&> here";
  const std::vector<ConfigEntry> before = config_show(config);
  if (std::ranges::count(before, name, &ConfigEntry::name) > 0) return;

  const std::string created = config_create(config, Kind::capacity, name, std::vector<std::string>{"count=7"});
  require(shows(created, Kind::capacity, name, "count", "7"), "what is created is shown");
  const auto same = [](const ConfigEntry& a, const ConfigEntry& b) {
    return a.kind == b.kind && a.name == b.name && a.settings == b.settings;
  };
  std::vector<ConfigEntry> after = config_show(created);
  std::erase_if(after, [&](const ConfigEntry& entry) { return entry.name == name; });
  require(std::ranges::equal(before, after, same), "creating one entry changes no other");

  if (before.empty() || before[0].name.empty()) return;
  const std::string key = before[0].kind == Kind::max_threads ? "count" : "notes";
  const std::string changed = config_set(config, before[0].kind, before[0].name, std::vector{key + "=31"});
  require(shows(changed, before[0].kind, before[0].name, key, "31"), "what is set is shown");
}

std::optional<std::string> environment(const std::string& name) {
  return name == "COUNT" ? std::optional<std::string>{"4"} : std::nullopt;
}

fs::path write(const fs::path& file, const std::string& text) {
  create_directories(file.parent_path());
  std::ofstream{file, std::ios::binary} << text;
  return file;
}

std::optional<Domain> domain_of(const Documents& documents, const fs::path& folder, Diagnostics& diagnostics) {
  DomainOptions options{.cpus = 2, .environment = environment};
  // Always a text, so that no input makes the reader open a file of its choice.
  options.resource_text = [&](const fs::path& file) {
    const auto found = documents.find(file.parent_path().filename() == "jms" ? "weblogic-jms" : "jdbc-data-source");
    return found != documents.end() ? found->second : "";
  };
  for (const char* root : {"domain", "server", "subsystem", "jdbc-data-source", "weblogic-jms", ""}) {
    if (const auto found = documents.find(root); found != documents.end()) {
      if (found->second.find("<name>a</name>") != std::string::npos) options.server = "a";
      return read_domain(write(folder / "config/config.xml", found->second), options, diagnostics);
    }
  }
  return std::nullopt;
}

std::optional<Application> application_of(const Documents& documents, const fs::path& folder,
                                          Diagnostics& diagnostics) {
  static const std::map<std::string, const char*> files{
      {"application", "shop/META-INF/application.xml"},
      {"weblogic-application", "shop/META-INF/weblogic-application.xml"},
      {"web-app", "shop/web/WEB-INF/web.xml"},
      {"weblogic-web-app", "shop/web/WEB-INF/weblogic.xml"},
      {"ejb-jar", "shop/ledger/META-INF/ejb-jar.xml"},
      {"weblogic-ejb-jar", "shop/ledger/META-INF/weblogic-ejb-jar.xml"},
      {"deployment-plan", "plan.xml"}};
  if (std::ranges::none_of(files, [&](const auto& file) { return documents.contains(file.first); })) return {};
  for (const char* module : {"shop/web/WEB-INF", "shop/ledger/META-INF"}) create_directories(folder / module);
  for (const auto& [root, file] : files) {
    if (const auto found = documents.find(root); found != documents.end()) {
      write(folder / file, found->second);
    } else {
      remove(folder / file);
    }
  }
  ApplicationOptions options{.environment = environment};
  if (documents.contains("deployment-plan")) options.plan = folder / "plan.xml";
  return read_application(folder / "shop", options, diagnostics);
}

void check_reports(const Domain* domain, std::span<const Resolution> resolutions, const Diagnostics& diagnostics) {
  for (const Diagnostic& diagnostic : diagnostics.sorted()) {
    require(!diagnostic.message.empty(), "a diagnostic says something");
    require(diagnostic.summary().find_first_of("\r\n") == std::string::npos, "a diagnostic's summary is one line");
  }
  const boost::json::value report{explain_json(domain, resolutions, diagnostics), diagnostics.to_string(),
                                  explain_text(domain, resolutions)};
  boost::json::error_code error;
  boost::json::parse(boost::json::serialize(report), error);
  require(!error, "the reports are valid UTF-8");
}

}  // namespace

void check(std::string_view input) {
  Documents documents;
  for (const std::string_view bytes : pieces_of(input, '\f')) {
    const auto tree = parse(bytes);
    documents.emplace(tree ? tree->name : "", bytes);
    if (!tree) continue;
    check_extents(*tree);
    check_line_ends(bytes, *tree);
  }
  if (const auto config = documents.find("domain"); config != documents.end()) check_editor(config->second);

  static const testing::TempFolder folder;
  Diagnostics diagnostics;
  const std::optional<Domain> domain = domain_of(documents, folder / "domain", diagnostics);
  const Domain* given = domain ? &*domain : nullptr;
  std::vector<Resolution> resolutions;
  if (const auto application = application_of(documents, folder / "sources", diagnostics)) {
    const Resolution& resolution = resolutions.emplace_back(*application, given, diagnostics);
    for (const Component& component : resolution.components()) {
      const Dispatch dispatch = resolution.dispatch(component.module, component.kind, component.name);
      require((dispatch.work_manager == nullptr) != (dispatch.pool == nullptr), "a component has one place to run");
    }
  }
  check_reports(given, resolutions, diagnostics);
}

}  // namespace reeve::fuzz
