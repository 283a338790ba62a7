#include "tests/descriptors/fixture.hpp"

#include <cstdlib>
#include <fstream>

namespace reeve::descriptors {

std::string tag(const std::string& name, const std::string& content) {
  return "<" + name + ">" + content + "</" + name + ">";
}

std::string named(const std::string& element, const std::string& name, const std::string& content) {
  return tag(element, tag("name", name) + content);
}

DescriptorTest::DescriptorTest() {
  std::string pattern = std::filesystem::temp_directory_path() / "reeve-descriptors-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error{"cannot make " + pattern};
  folder = pattern;
  application_options.environment = domain_options.environment = [this](const std::string& name) {
    return variables.contains(name) ? std::optional{variables.at(name)} : std::nullopt;
  };
}

DescriptorTest::~DescriptorTest() {
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
}

std::filesystem::path DescriptorTest::write(const std::string& file, const std::string& content) const {
  std::filesystem::path path = folder / file;
  std::filesystem::create_directories(path.parent_path());
  std::ofstream{path, std::ios::binary} << content;
  return path;
}

void DescriptorTest::web_xml(const std::string& body) const { write("shop/WEB-INF/web.xml", tag("web-app", body)); }

void DescriptorTest::weblogic_xml(const std::string& body) const {
  write("shop/WEB-INF/weblogic.xml", tag("weblogic-web-app", body));
}

void DescriptorTest::config_xml(const std::string& body) const {
  write("domain/config/config.xml", tag("domain", body));
}

Application DescriptorTest::application(const std::string& path) {
  return read_application(folder / path, application_options, diagnostics);
}

Domain DescriptorTest::domain(const std::string& path) {
  return read_domain(folder / path, domain_options, diagnostics);
}

std::vector<std::string> DescriptorTest::problems() {
  std::vector<std::string> lines;
  for (const Diagnostic& diagnostic : diagnostics.sorted()) {
    if (diagnostic.severity != Severity::note) lines.push_back(diagnostic.summary());
  }
  diagnostics = {};
  return lines;
}

}  // namespace reeve::descriptors
