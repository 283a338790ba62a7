#include "descriptors/jboss/logging_reader.hpp"

#include <map>
#include <set>

#include <fmt/format.h>

#include "descriptors/spelling.hpp"
#include "descriptors/unique_names.hpp"

namespace reeve::descriptors::jboss {

using xml::Element;

namespace {

std::optional<LogLevel> read_log_level(const Element& parent) {
  using enum LogLevel;
  return parent.child("level").required_attribute("name").choice<LogLevel>({{"ALL", trace},
                                                                            {"TRACE", trace},
                                                                            {"DEBUG", debug},
                                                                            {"INFO", info},
                                                                            {"WARN", warn},
                                                                            {"ERROR", error},
                                                                            {"FATAL", fatal},
                                                                            {"OFF", off},
                                                                            {"FINEST", trace},
                                                                            {"FINER", trace},
                                                                            {"FINE", debug},
                                                                            {"CONFIG", info},
                                                                            {"WARNING", warn},
                                                                            {"SEVERE", error}});
}

// <append value="true"/>, or <append>true</append> as in version 1.0.
Element log_setting(const Element& setting) { return setting.attribute("value").otherwise(setting); }

std::filesystem::path read_log_file(const Element& file) {
  const auto folder = file.attribute("relative-to")
                          .choice<std::string_view>({{"jboss.server.log.dir", "logs"},
                                                     {"jboss.domain.log.dir", "logs"},
                                                     {"jboss.server.base.dir", ""},
                                                     {"jboss.domain.base.dir", ""},
                                                     {"jboss.home.dir", ""}});
  const auto path = file.required_attribute("path").nonempty();
  if (!path) return {};
  const std::filesystem::path written = path->value;
  return (folder ? *folder / written.relative_path() : written).lexically_normal();
}

LogHandlerKind log_handler_kind(std::string_view element) {
  if (element == "console-handler") return LogHandlerKind::console;
  if (element == "file-handler") return LogHandlerKind::file;
  if (element == "async-handler") return LogHandlerKind::async;
  return element.starts_with("size") ? LogHandlerKind::size_rotating : LogHandlerKind::periodic;
}

// The first release ignored a json-formatter, so a fault in one is only a warning.
JsonFormatter read_json_formatter(const Element& given) {
  const Element element = given.lenient();
  JsonFormatter json{.date_format = element.attribute("date-format").reference()};
  const auto warn = [&element](const Element& setting, std::string_view consequence) {
    element.diagnostics().warning(setting.location(),
                                  fmt::format("{} is not supported: {}", setting.label(), consequence));
  };
  if (const Element pretty = element.attribute("pretty-print"); pretty.boolean().value_or(false)) {
    warn(pretty, "each record is one line");
  }
  if (const Element zone = element.attribute("zone-id"); zone.text()) warn(zone, "times are in the zone that TZ names");
  if (const Element delimiter = element.child("record-delimiter")) {
    const std::string text = log_setting(delimiter).text_or("");
    if (!text.empty() && text != "\\n") warn(delimiter, "each record ends with a newline");
  }
  element.attribute("print-details").leave_unused();
  element.child("exception-output-type").leave_unused();

  const Element keys = element.child("key-overrides").partly_read();
  json.timestamp_key = keys.attribute("timestamp").text_or("");
  json.level_key = keys.attribute("level").text_or("");
  json.logger_key = keys.attribute("logger-name").text_or("");
  json.message_key = keys.attribute("message").text_or("");
  json.thread_key = keys.attribute("thread-name").text_or("");
  for (const Element& property : element.child("meta-data").children("property")) {
    std::string value = property.attribute("value").text_or("");
    if (const auto name = property.required_attribute("name").nonempty()) {
      json.meta_data.emplace_back(name->value, std::move(value));
    }
  }
  return json;
}

// At most one of its members is set. With neither, it is the default pattern.
struct Formatter {
  std::optional<Name> pattern;
  std::optional<JsonFormatter> json;
};

Formatter read_formatter(const Element& kind) {
  if (kind.name() == "json-formatter") return {.json = read_json_formatter(kind)};
  return {.pattern = kind.required_attribute("pattern").nonempty()};
}

class LoggingReader {
 public:
  explicit LoggingReader(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  Logging read(const Element& subsystem) {
    read_formatters(subsystem);
    for (const Element& element : subsystem.children(
             {"custom-handler", "syslog-handler", "socket-handler", "periodic-size-rotating-file-handler"})) {
      unsupported_.insert(element.attribute("name").text_or(""));
      diagnostics_.warning(element.location(), element.label() + " is not supported, and writes nothing",
                           "there are console, file, size-rotating-file, periodic-rotating-file and async handlers");
      element.ignore();
    }
    UniqueNames handler_names{"log handler", diagnostics_};
    for (const Element& element : subsystem.children({"console-handler", "file-handler", "size-rotating-file-handler",
                                                      "periodic-rotating-file-handler", "async-handler"})) {
      const auto name = handler_names.admit(element.required_attribute("name").nonempty());
      LogHandler handler = read_handler(element);
      if (!name) continue;
      handler.name = name->value;
      if (!element.attribute("enabled").boolean().value_or(true)) handler.level = LogLevel::off;
      kinds_.emplace(handler.name, handler.kind);
      logging_.handlers.push_back(std::move(handler));
    }

    UniqueNames categories{"logger", diagnostics_};
    for (const Element& element : subsystem.children("logger")) {
      const auto category = categories.admit(element.required_attribute("category").nonempty());
      LogCategory logger{.category = category ? category->value : ""};
      read_logger(element, logger);
      element.attribute("use-parent-handlers").read(logger.use_parent_handlers);
      if (category) logging_.loggers.push_back(std::move(logger));
    }
    read_logger(subsystem.child("root-logger"), logging_.root);
    check_subhandlers();
    return std::move(logging_);
  }

 private:
  void read_formatters(const Element& subsystem) {
    UniqueNames names{"formatter", diagnostics_};
    for (const Element& element : subsystem.children("formatter")) {
      const auto name = names.admit(element.required_attribute("name").nonempty());
      Formatter formatter = read_formatter(element.one_of({"pattern-formatter", "json-formatter"}));
      if (!formatter.pattern && !formatter.json)
        diagnostics_.warning(element.location(), "this formatter has no pattern, so the default one is used");
      if (name) formatters_.emplace(name->value, std::move(formatter));
    }
  }

  Formatter find_formatter(const Element& formatter) {
    const Element choice = formatter.one_of({"pattern-formatter", "json-formatter", "named-formatter"});
    if (choice.name() != "named-formatter") return read_formatter(choice);
    const auto name = choice.required_attribute("name").nonempty();
    if (!name) return {};
    if (const auto found = formatters_.find(name->value); found != formatters_.end()) return found->second;
    if (diagnostics_.full(Severity::error)) return {};
    Nearest nearest{name->value};
    for (const auto& [known, unused] : formatters_) nearest.consider(known);
    diagnostics_.error(name->location, "there is no formatter " + quote(name->value), nearest.suggestion());
    return {};
  }

  LogHandler read_handler(const Element& element) {
    LogHandler handler{.location = element.location(), .kind = log_handler_kind(element.name())};
    handler.level = read_log_level(element).value_or(handler.level);
    if (handler.kind == LogHandlerKind::async) {
      log_setting(element.child("queue-length")).read(handler.queue_length, 1, 1 << 24);
      handler.discard_on_overflow = log_setting(element.child("overflow-action"))
                                        .choice<bool>({{"block", false}, {"discard", true}})
                                        .value_or(false);
      handler.subhandlers = read_handler_names(element.child("subhandlers"));
      return handler;
    }
    Formatter formatter = find_formatter(element.child("formatter"));
    handler.pattern = std::move(formatter.pattern);
    handler.json = std::move(formatter.json);
    const Element autoflush = element.attribute("autoflush");
    autoflush.read(handler.autoflush);
    if (!handler.autoflush) autoflush.leave_unused();  // a handler flushes whenever its queue is empty
    if (handler.kind == LogHandlerKind::console) {
      handler.standard_error = element.child("target")
                                   .required_attribute("name")
                                   .choice<bool>({{"System.out", false}, {"System.err", true}, {"console", false}})
                                   .value_or(false);
      return handler;
    }
    handler.file = read_log_file(element.required("file"));
    if (const auto [first, added] = files_.emplace(handler.file, handler.location); !added && !handler.file.empty()) {
      diagnostics_.error(handler.location, "two handlers write to " + quote(handler.file.string()),
                         "the first is at " + first->second.to_string());
    }
    log_setting(element.child("append")).read(handler.append);
    if (handler.kind == LogHandlerKind::periodic) {
      handler.suffix = log_setting(element.required("suffix")).nonempty().value_or(Name{});
    } else if (handler.kind == LogHandlerKind::size_rotating) {
      if (const auto size = log_setting(element.child("rotate-size")).size(1, std::int64_t{1} << 50U)) {
        handler.rotate_size = static_cast<std::uint64_t>(*size);
      }
      log_setting(element.child("max-backup-index")).read(handler.max_backup_index, 0, 10'000);
    }
    return handler;
  }

  std::vector<Name> read_handler_names(const Element& list) {
    std::vector<Name> names;
    UniqueNames unique{"use of the log handler", diagnostics_};
    for (const Element& element : list.children("handler")) {
      auto name = unique.admit(element.required_attribute("name").nonempty());
      if (name && !unsupported_.contains(name->value)) names.push_back(std::move(*name));
    }
    return names;
  }

  void drop_unknown(std::vector<Name>& names) {
    std::erase_if(names, [&](const Name& name) {
      if (kinds_.contains(name.value)) return false;
      if (diagnostics_.full(Severity::error)) return true;
      diagnostics_.error(name.location, "there is no log handler " + quote(name.value),
                         suggest_among(name.value, logging_.handlers));
      return true;
    });
  }

  void read_logger(const Element& element, LogCategory& logger) {
    logger.location = element.location();
    if (const auto level = read_log_level(element)) logger.level = level;
    logger.handlers = read_handler_names(element.child("handlers"));
    drop_unknown(logger.handlers);
  }

  // An async handler may not write to another: a second queue gains nothing, and this rules out loops.
  void check_subhandlers() {
    for (LogHandler& handler : logging_.handlers) {
      drop_unknown(handler.subhandlers);
      std::erase_if(handler.subhandlers, [&](const Name& name) {
        if (kinds_.at(name.value) != LogHandlerKind::async) return false;
        diagnostics_.error(name.location, fmt::format("the async handler {} cannot be a subhandler", quote(name.value)),
                           "name the handlers that it writes to");
        return true;
      });
    }
  }

  Diagnostics& diagnostics_;
  Logging logging_;
  std::map<std::string, Formatter> formatters_;
  std::map<std::string, LogHandlerKind> kinds_;  // of the handlers, by name
  std::set<std::string> unsupported_;
  std::map<std::filesystem::path, Location> files_;
};

}  // namespace

Logging read_logging(const Element& subsystem) { return LoggingReader{subsystem.diagnostics()}.read(subsystem); }

}  // namespace reeve::descriptors::jboss
