// `init` and `new`: a domain and an application to start from.

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/format.h>

#include "server/cli/embedded_files.hpp"
#include "server/cli/output.hpp"
#include "server/cli/verbs.hpp"
#include "server/deployment/store/unpack.hpp"
#include "server/support/files.hpp"

namespace reeve::cli {
namespace {

using NewFiles = std::map<std::filesystem::path, std::string>;

void write_new_files(const NewFiles& files) {
  for (const auto& [path, text] : files) {
    if (exists(path)) throw std::runtime_error{path.string() + " exists already, so nothing was written"};
  }
  for (const auto& [path, text] : files) {
    create_directories(absolute(path).parent_path());
    write_file_atomically(path, text);
  }
}

json::object init_domain(const Command& command) {
  const std::filesystem::path root = command.operands[0];
  NewFiles files;
  for (const auto& [path, text] : default_domain()) files[root / "config" / path] = text;
  write_new_files(files);
  create_directories(root / "logs");
  return {{"domain", root.string()}};
}

std::string show_new_domain(const json::object& reply) {
  return fmt::format("Made the domain {0}. Start it with:\n\n  reeve serve --domain {0}\n", cell(reply.at("domain")));
}

std::string replaced(std::string text, std::string_view mark, std::string_view value) {
  for (auto at = text.find(mark); at != std::string::npos; at = text.find(mark, at + value.size())) {
    text.replace(at, mark.size(), value);
  }
  return text;
}

/// Where CMake finds the SDK: this binary is PREFIX/bin/reeve, installed or not. Escaped for a quoted CMake argument.
std::string prefix_for_cmake() {
  std::string prefix = std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
  for (const std::string special : {"\\", "\"", "$", ";"}) prefix = replaced(prefix, special, "\\" + special);
  return prefix;
}

json::object new_project(const Command& command) {
  const std::filesystem::path root = command.operands[0];
  std::string name = deployment::default_application_name(absolute(root));
  const auto is_unfit = [](unsigned char byte) { return byte > 0x7F || (std::isalnum(byte) == 0 && byte != '_'); };
  std::ranges::replace_if(name, is_unfit, '-');
  constexpr std::array<std::string_view, 7> kept_by_cmake{"", "all", "clean", "help", "install", "package", "test"};
  if (name.starts_with('-') || std::ranges::find(kept_by_cmake, name) != kept_by_cmake.end()) name.insert(0, "my-");

  NewFiles files;
  for (const auto& [path, text] : project_template()) {
    files[(root / path).replace_extension()] =
        replaced(replaced(std::string{text}, "@NAME@", name), "@PREFIX@", prefix_for_cmake());
  }
  write_new_files(files);
  return {{"project", root.string()}, {"name", name}};
}

std::string show_new_project(const json::object& reply) {
  return fmt::format(
      "Made the project {0}. Build, test and run it with:\n\n"
      "  cmake -S {0} -B {0}/build && cmake --build {0}/build\n"
      "  ctest --test-dir {0}/build\n"
      "  reeve run {0}/build/{1}\n",
      cell(reply.at("project")), cell(reply.at("name")));
}

}  // namespace

std::vector<Verb> project_verbs() {
  return {{"init", "DIR", "Make a domain", {}, init_domain, show_new_domain},
          {"new", "DIR", "Make an application's project", {}, new_project, show_new_project}};
}

}  // namespace reeve::cli
