#include "server/rehearsal/edit.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <span>
#include <stdexcept>

#include <boost/program_options/parsers.hpp>
#include <fmt/format.h>

#include "descriptors/config_editor.hpp"
#include "descriptors/spelling.hpp"
#include "descriptors/text.hpp"

namespace reeve::rehearsal {
namespace {

using descriptors::quote;

constexpr int most_values = 20;

std::string key_of(const std::string& setting) { return setting.substr(0, setting.find('=')); }
std::string value_of(const std::string& setting) { return setting.substr(setting.find('=') + 1); }

std::optional<int> whole_number(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() && number >= 0 ? std::optional{number} : std::nullopt;
}

/// Empty if a backslash is in the wrong place.
std::vector<std::string> words_of(const std::string& text) try {
  return boost::program_options::split_unix(text);
} catch (const std::runtime_error&) {
  return {};
}

std::size_t count_in(const std::string& setting) {
  const int count = whole_number(value_of(setting)).value_or(0);
  if (count == 0) throw std::runtime_error{fmt::format("{}: the value must be a whole number from 1", quote(setting))};
  return static_cast<std::size_t>(count);
}

void edit_server(Setup& setup, const Edit& edit) {
  for (const std::string& setting : edit.settings) {
    if (key_of(setting) == "self-tuning-thread-pool-size-max") {
      setup.max_threads = count_in(setting);
    } else if (key_of(setting) == "shared-capacity-for-work-managers") {
      setup.shared_capacity = count_in(setting);
    } else {
      throw std::runtime_error{
          "of the server, a rehearsal can set self-tuning-thread-pool-size-max and shared-capacity-for-work-managers"};
    }
  }
}

void edit_data_source(Setup& setup, const Edit& edit) {
  const auto source = std::ranges::find_if(setup.data_sources, [&](const Setup::DataSource& each) {
    return each.name == edit.name ||
           std::ranges::count(each.jndi_names, descriptors::jndi_key(edit.name), descriptors::jndi_key) > 0;
  });
  if (source == setup.data_sources.end()) {
    const std::string suggestion = descriptors::suggest_resource(edit.name, setup.data_sources);
    throw std::runtime_error{
        fmt::format("there is no data source {}{}{}", quote(edit.name), suggestion.empty() ? "" : "; ", suggestion)};
  }
  for (const std::string& setting : edit.settings) {
    if (key_of(setting) != "max-capacity")
      throw std::runtime_error{"of a data source, a rehearsal can set max-capacity"};
    source->max_capacity = count_in(setting);
  }
}

struct Definition {
  Setup::Scope* scope;
  std::string name;

  std::string full_name() const {
    return descriptors::join(descriptors::split(scope->application + "/" + scope->module, '/'), "/") + "/" + name;
  }
  bool is_called(const std::string& written) const {
    return written == name || written == scope->application + "/" + name || written == full_name();
  }
};

/// The domain's own definition wins, as in `reeve config set`. `nearest` is shown the others.
std::optional<Definition> find_definition(Setup& setup, descriptors::Kind kind, const std::string& written,
                                          descriptors::Nearest& nearest) {
  std::vector<Definition> found;
  for (Setup::Scope& scope : setup.scopes) {
    for (const descriptors::ConfigEntry& entry : descriptors::config_show(scope.text, kind)) {
      nearest.consider(entry.name);
      if (Definition{&scope, entry.name}.is_called(written)) found.push_back({&scope, entry.name});
    }
  }
  // APP/NAME, which is how the answer names a work manager, may also mean the domain's.
  const std::size_t slash = written.find('/');
  const auto is_its_scope = [&](const Setup::Scope& scope) { return scope.application == written.substr(0, slash); };
  if (found.empty() && slash != std::string::npos && std::ranges::any_of(setup.scopes, is_its_scope)) {
    for (const descriptors::ConfigEntry& entry : descriptors::config_show(setup.scopes.front().text, kind)) {
      if (entry.name == written.substr(slash + 1)) return Definition{&setup.scopes.front(), entry.name};
    }
  }
  if (found.empty()) return std::nullopt;
  if (found.size() == 1 || found.front().scope->application.empty()) return found.front();
  std::vector<std::string> names(found.size());
  std::ranges::transform(found, names.begin(), &Definition::full_name);
  throw std::runtime_error{fmt::format("{} could be any of {}", quote(written), descriptors::join(names))};
}

bool is_used(const Setup& setup, const Edit& edit, const std::vector<Origin>& origins) {
  if (edit.kind == element_name(descriptors::Kind::work_manager)) {
    return edit.name == "default" || std::ranges::count(origins, edit.name, &Origin::dispatch_policy) > 0;
  }
  const auto names_it = [&edit](const auto& setting) {
    return setting.second == edit.name && (setting.first == edit.kind || setting.first.find(':') != std::string::npos);
  };
  return std::ranges::any_of(setup.scopes, [&](const Setup::Scope& scope) {
    return std::ranges::any_of(descriptors::config_show(scope.text),
                               [&](const auto& entry) { return std::ranges::any_of(entry.settings, names_it); });
  });
}

/// A setting such as capacity.count=8 is for the capacity that the work manager names. If it names none, it gets one.
void edit_part(Setup& setup, const Definition& manager, descriptors::Kind kind, const std::string& setting) {
  using descriptors::Kind;
  const std::string element{element_name(kind)};
  const std::array settings{setting.substr(element.size() + 1)};
  std::string& text = manager.scope->text;
  const auto own = descriptors::config_show(text, Kind::work_manager, manager.name).front().settings;
  const auto named = std::ranges::find(own, element, &std::pair<std::string, std::string>::first);
  if (named == own.end()) {
    const std::string name = manager.name + "-" + element;
    text = descriptors::config_create(text, kind, name, settings);
    text = descriptors::config_set(text, Kind::work_manager, manager.name, std::array{element + "=" + name});
    return;
  }
  descriptors::Nearest unused{named->second};
  auto part = find_definition(setup, kind, Definition{manager.scope, named->second}.full_name(), unused);
  if (!part) part = find_definition(setup, kind, manager.scope->application + "/" + named->second, unused);
  if (!part) throw std::runtime_error{fmt::format("there is no {} {}", element, quote(named->second))};
  part->scope->text = descriptors::config_set(part->scope->text, kind, part->name, settings);
}

void edit_existing(Setup& setup, const Definition& definition, descriptors::Kind kind, const Edit& edit) {
  std::vector<std::string> own_settings;
  for (const std::string& setting : edit.settings) {
    const std::size_t dot = key_of(setting).find('.');
    const auto part = dot != std::string::npos ? descriptors::kind_of_element(setting.substr(0, dot)) : std::nullopt;
    if (part && kind == descriptors::Kind::work_manager) {
      edit_part(setup, definition, *part, setting);
    } else {
      own_settings.push_back(setting);
    }
  }
  if (own_settings.empty()) return;
  definition.scope->text = descriptors::config_set(definition.scope->text, kind, definition.name, own_settings);
}

/// Returns a suggestion for another name if it has created the definition, and otherwise nothing.
std::optional<std::string> edit_definition(Setup& setup, const Edit& edit) {
  const std::optional<descriptors::Kind> kind = descriptors::kind_of_element(edit.kind);
  if (!kind) {
    throw std::runtime_error{fmt::format("{} is not a kind; 'reeve rehearse --help' lists them", quote(edit.kind))};
  }
  if (std::ranges::count(edit.settings, "target", key_of) > 0) {
    throw std::runtime_error{"a rehearsal is of one server, so it cannot set a target"};
  }
  descriptors::Nearest nearest{edit.name};
  if (const auto found = find_definition(setup, *kind, edit.name, nearest)) {
    edit_existing(setup, *found, *kind, edit);
    return std::nullopt;
  }
  std::string& of_domain = setup.scopes.front().text;
  of_domain = descriptors::config_create(of_domain, *kind, edit.name, edit.settings);
  return nearest.suggestion();
}

}  // namespace

Edit parse_edit(const std::string& text) {
  const std::vector<std::string> words = words_of(text);
  const auto is_setting = [](const std::string& word) { return word.find('=') != std::string::npos; };
  const bool is_nameless = words.size() > 1 && words[0] == "server" && is_setting(words[1]);
  const std::span settings = std::span{words}.subspan(std::min<std::size_t>(is_nameless ? 1 : 2, words.size()));
  if (settings.empty() || !std::ranges::all_of(settings, is_setting)) {
    throw std::runtime_error{fmt::format("{} is not of the form 'KIND NAME KEY=VALUE'", quote(text))};
  }
  return {words[0], is_nameless ? "" : words[1], {settings.begin(), settings.end()}};
}

std::vector<Edit> values_in_range(const Edit& edit) {
  const std::string range = value_of(edit.settings.front());
  const std::size_t dots = range.find("..");
  const int first = whole_number(range.substr(0, dots)).value_or(-1);
  const int last = dots != std::string::npos ? whole_number(range.substr(dots + 2)).value_or(-1) : -1;
  if (edit.settings.size() > 1 || first < 0 || first > last) {
    throw std::runtime_error{"a range is one setting with two whole numbers, the lower first, as in count=2..16"};
  }
  const std::int64_t width = last - first;
  const std::int64_t steps = std::min<std::int64_t>(width, most_values - 1);
  std::vector<Edit> edits;
  for (std::int64_t step = 0; step <= steps; ++step) {
    const std::int64_t value = first + width * step / std::max<std::int64_t>(steps, 1);
    edits.push_back({edit.kind, edit.name, {fmt::format("{}={}", key_of(edit.settings.front()), value)}});
  }
  return edits;
}

void apply_edits(Setup& setup, const std::vector<Edit>& edits, const std::vector<Origin>& origins) {
  std::vector<std::pair<const Edit*, std::string>> created;
  for (const Edit& edit : edits) {
    if (edit.kind == "server") {
      edit_server(setup, edit);
    } else if (edit.kind == "data-source" || edit.kind == "jdbc-data-source") {
      edit_data_source(setup, edit);
    } else if (const auto suggestion = edit_definition(setup, edit)) {
      created.emplace_back(&edit, *suggestion);
    }
  }
  for (const auto& [edit, suggestion] : created) {
    if (is_used(setup, *edit, origins)) continue;
    throw UnusedDefinition{fmt::format("there is no {} {}, and nothing would use a new one{}{}", edit->kind,
                                       quote(edit->name), suggestion.empty() ? "" : "; ", suggestion)};
  }
}

}  // namespace reeve::rehearsal
