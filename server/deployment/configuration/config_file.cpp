#include "server/deployment/configuration/config_file.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>
#include <reeve/detail/wire.hpp>

#include "descriptors/config_editor.hpp"
#include "server/support/files.hpp"

namespace reeve::deployment {
namespace {

constexpr std::size_t versions_kept = 20;

}  // namespace

ConfigFile::ConfigFile(DomainFolder folder) : folder_(std::move(folder)), text_(read_file(folder_.config_file())) {}

std::vector<std::filesystem::path> ConfigFile::history() const {
  if (!exists(folder_.config_history())) return {};
  std::vector<std::filesystem::path> files{std::filesystem::directory_iterator{folder_.config_history()}, {}};
  std::erase_if(files, [](const auto& file) { return file.extension() != ".xml"; });
  std::ranges::sort(files);
  return files;
}

std::optional<std::string> ConfigFile::last_applied() const {
  const auto files = history();
  return files.empty() ? std::nullopt : std::optional{read_file(files.back())};
}

std::string ConfigFile::edited(const ConfigEdit& edit) const {
  switch (edit.action) {
    case ConfigEdit::Action::create: return descriptors::config_create(text_, edit.kind, edit.name, edit.settings);
    case ConfigEdit::Action::set: return descriptors::config_set(text_, edit.kind, edit.name, edit.settings);
    case ConfigEdit::Action::remove: return descriptors::config_delete(text_, edit.kind, edit.name);
    case ConfigEdit::Action::roll_back: break;
  }
  auto files = history();
  if (last_applied() == text_) files.pop_back();
  if (files.empty()) throw std::runtime_error{"no earlier version of config.xml has been applied"};
  return read_file(files.back());
}

std::filesystem::path ConfigFile::write(const ConfigEdit& edit, const std::string& text) {
  const std::filesystem::path file = folder_.config_file();
  const auto mode = static_cast<mode_t>(status(file).permissions());
  const bool rolls_back = edit.action == ConfigEdit::Action::roll_back;
  std::filesystem::path given_up;
  if (!rolls_back) {
    record(text_);
  } else if (last_applied() != text_) {
    given_up = file.string() + ".rejected";
    write_file_atomically(given_up, text_, mode);
  }

  if (read_file(file) != text_) throw std::runtime_error{"config.xml has just been changed by someone else: try again"};
  write_file_atomically(file, text, mode);
  if (!rolls_back) {
    record(text);
  } else if (given_up.empty()) {
    std::filesystem::remove(history().back());
  }
  return given_up;
}

void ConfigFile::record_resources(const ResourceTexts& texts) const {
  if (texts == applied_resources()) return;
  create_private_folder(folder_.config_history());
  write_file_atomically(folder_.config_history() / "resources", wire::pack(texts), S_IRUSR | S_IWUSR);
}

ResourceTexts ConfigFile::applied_resources() const {
  const std::string packed = read_file_if_present(folder_.config_history() / "resources").value_or("");
  return wire::Reader{packed}.next<ResourceTexts>();
}

void ConfigFile::record(const std::string& text) const {
  if (last_applied() == text) return;
  const auto files = history();
  const long long number = files.empty() ? 1 : std::stoll(files.back().stem()) + 1;
  create_private_folder(folder_.config_history());
  write_file_atomically(folder_.config_history() / fmt::format("{:010}.xml", number), text);
  if (files.size() >= versions_kept) std::filesystem::remove(files.front());
}

}  // namespace reeve::deployment
