// A scratch folder to write descriptors into, and short ways to read them back.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "descriptors/read.hpp"
#include "descriptors/resolution.hpp"

namespace reeve::descriptors {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// The value, or a failed test.
template <typename T>
T present(const std::optional<T>& value) {
  if (!value) throw std::runtime_error{"a value is absent"};
  return *value;
}

// <name>content</name>
std::string tag(const std::string& name, const std::string& content);
// <element><name>name</name>content</element>
std::string named(const std::string& element, const std::string& name, const std::string& content = "");

class DescriptorTest : public testing::Test {
 public:
  DescriptorTest();
  ~DescriptorTest() override;

  std::filesystem::path write(const std::string& file, const std::string& content) const;
  // These write the lone module "shop", and the domain's config.xml.
  void web_xml(const std::string& body) const;
  void weblogic_xml(const std::string& body) const;
  void config_xml(const std::string& body) const;

  Application application(const std::string& path = "shop");
  Domain domain(const std::string& path = "domain");

  // One line for each error and warning since the last call.
  std::vector<std::string> problems();

  std::filesystem::path folder;
  std::map<std::string, std::string> variables;
  ApplicationOptions application_options;
  DomainOptions domain_options;
  Diagnostics diagnostics;
};

}  // namespace reeve::descriptors
