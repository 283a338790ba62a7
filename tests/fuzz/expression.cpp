// The input is a value with ${name:default} expressions.
#include "descriptors/xml/expression.hpp"

#include <optional>

#include "tests/fuzz/fuzz.hpp"

namespace reeve::fuzz {
namespace {

bool has_balanced_braces(std::string_view text) {
  int open = 0;
  for (const char c : text) {
    if (c == '{') ++open;
    if (c == '}' && --open < 0) return false;
  }
  return open == 0;
}

}  // namespace

void check(std::string_view input) {
  const std::string text{input};
  const descriptors::Environment environment = [&](const std::string& name) -> std::optional<std::string> {
    if (name == "DB_PORT") return "5432";
    if (name == "EMPTY") return "";
    if (name == "INPUT") return text;
    return std::nullopt;
  };
  const auto expand = [&](const std::string& value) { return descriptors::xml::expand(value, environment); };
  const auto gives = [&](const std::string& value, const std::string& expected) {
    const auto result = expand(value);
    return result.problem.empty() && result.text == expected;
  };

  const auto plain = expand(text);
  if (text.find("${") == std::string::npos) require(gives(text, text), "text without expressions stays as it is");
  require(gives(replaced(text, "${", "$${"), text), "any text can be escaped");
  require(gives("${INPUT}", text), "a variable's value is not expanded again");
  if (!has_balanced_braces(text)) return;

  require(gives("${absent,db.port:" + text + "}", "5432"), "a default is not looked at when a name is set");
  const auto as_default = expand("${absent:" + text + "}");
  if (as_default.problem.empty()) {
    require(plain.problem.empty() && plain.text == as_default.text, "a default expands as it would alone");
  }
}

}  // namespace reeve::fuzz
