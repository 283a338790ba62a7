#include "server/cli/command_line.hpp"

#include <algorithm>
#include <clocale>
#include <csignal>
#include <span>

#include <boost/json/serialize.hpp>
#include <boost/program_options.hpp>
#include <fmt/format.h>
#include <reeve/testing/channel.hpp>

#include "descriptors/spelling.hpp"
#include "descriptors/text.hpp"
#include "modules/loader/trial_process.hpp"
#include "server/cli/output.hpp"
#include "server/cli/test_server.hpp"
#include "server/cli/verbs.hpp"
#include "server/http/client.hpp"
#include "server/rehearsal/preview.hpp"
#include "server/support/errors.hpp"

namespace reeve::cli {
namespace {

namespace po = boost::program_options;

std::vector<Option> options_of(const Verb& verb) {
  std::vector<Option> all = verb.options;
  all.push_back({"domain", "DIR", "the domain's folder; else $REEVE_DOMAIN, else the current folder"});
  all.push_back({"json", "", "print the result as JSON"});
  all.push_back({"help", "", "print this"});
  return all;
}

std::string help_for(const Verb& verb) {
  Table options;
  for (const Option& option : options_of(verb)) {
    options.add({fmt::format("  --{} {}", option.name, option.value), std::string{option.help}});
  }
  return fmt::format("usage: reeve {} {}\n\n{}.\n\n{}{}", verb.name, verb.operands, verb.summary, options.text(),
                     verb.details);
}

/// The help text that lists the verbs whose names start with `prefix`.
std::string overview(std::string_view prefix) {
  Table list;
  for (const Verb& verb : verbs()) {
    if (verb.name.starts_with(prefix))
      list.add({fmt::format("  {} {}", verb.name, verb.operands), std::string{verb.summary}});
  }
  return fmt::format(
      "usage: reeve VERB [OPERAND]... [--domain DIR] [--json] [--help]\n\n{}\n"
      "Exit codes: 0 done, 1 refused or invalid, 2 usage, 3 no server.\n",
      list.text());
}

Command parse(const Verb& verb, const std::vector<std::string>& words) {
  po::options_description known;
  const std::vector<Option> options = options_of(verb);
  for (const Option& option : options) {
    if (option.value.empty()) {
      known.add_options()(option.name.c_str(), "");
    } else {
      known.add_options()(option.name.c_str(), po::value<std::string>());
    }
  }
  Command command;
  try {
    const int style = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
    for (const po::option& given : po::command_line_parser{words}.options(known).style(style).run().options) {
      const Option* option = descriptors::find_named(options, given.string_key);
      if (option != nullptr && !option->value.empty() && !option->value.ends_with("...") && command.has(option->name)) {
        throw UsageError{fmt::format("--{} is given twice", option->name)};
      }
      auto& values = option != nullptr ? command.options[option->name] : command.operands;
      values.insert(values.end(), given.value.begin(), given.value.end());
    }
  } catch (const po::error& error) {
    throw UsageError{error.what()};
  }
  return command;
}

void check_operands(const Verb& verb, const Command& command) {
  const std::vector<std::string> wanted = descriptors::split(verb.operands, ' ');
  const std::size_t given = command.operands.size();
  if (given < wanted.size() && !wanted[given].starts_with('[')) throw UsageError{wanted[given] + " is missing"};
  if (given > wanted.size() && !verb.operands.ends_with("...")) {
    throw UsageError{descriptors::quote(command.operands[wanted.size()]) + " is one operand too many"};
  }
}

/// Removes the verb's words from `words`, and puts them in `written`. The options that every verb has may come before
/// them. Returns null if the words end before a verb is complete.
const Verb* take_verb(std::vector<std::string>& words, std::string& written) {
  for (auto word = words.begin(); word != words.end();) {
    if (word->starts_with('-')) {
      word += *word == "--domain" && word + 1 != words.end() ? 2 : 1;
      continue;
    }
    written += *word;
    word = words.erase(word);
    if (const Verb* verb = descriptors::find_named(verbs(), written)) return verb;
    written += ' ';
    if (std::ranges::none_of(verbs(), [&](const Verb& verb) { return verb.name.starts_with(written); })) {
      written.pop_back();
      throw UsageError{fmt::format("{} is not a verb; {}", descriptors::quote(written),
                                   descriptors::suggest_among(written, verbs()))};
    }
  }
  return nullptr;
}

/// Prints a reply, and returns the exit code for it.
ExitCode conclude(json::object reply, ExitCode on_error, const Verb* verb, bool as_json) {
  const bool failed = reply.contains("error");
  const std::string report = text_at(reply, "report");
  reply.erase("report");
  if (as_json) {
    reply.erase("text");
    print(stdout, json::serialize(reply) + "\n");
    return failed ? on_error : done;
  }
  // A reply with `text` is printed even if it has errors: `explain` shows what it could read.
  const std::string text = reply.contains("text") || failed ? text_at(reply, "text") : verb->show(reply);
  if (reply.contains("text")) print(stdout, text);
  print(stderr, report);
  if (!reply.contains("text")) print(stdout, text);
  if (failed) print(stderr, fmt::format("reeve: {}\n", text_at(reply, "error")));
  return failed ? on_error : done;
}

int run_verb(std::vector<std::string> words) {
  const std::span before_operands{words.begin(), std::ranges::find(words, "--")};
  const bool as_json = descriptors::contains(before_operands, "--json");
  std::ranges::replace(before_operands, std::string{"-h"}, std::string{"--help"});
  if (!words.empty() && words[0] == "help") words[0] = "--help";
  if (!words.empty() && words[0] == "--version") {
    print(stdout, "reeve " REEVE_VERSION "\n");
    return done;
  }

  const Verb* verb = nullptr;
  try {
    std::string written;
    verb = take_verb(words, written);
    if (verb == nullptr) {
      const bool asked = descriptors::contains(words, "--help");
      print(asked ? stdout : stderr, overview(written));
      return asked ? done : bad_usage;
    }
    const Command command = parse(*verb, words);
    if (command.has("help")) {
      print(stdout, help_for(*verb));
      return done;
    }
    check_operands(*verb, command);
    return conclude(verb->run(command), refused, verb, as_json);
  } catch (const UsageError& error) {
    const std::string help = verb != nullptr ? fmt::format("reeve {} --help", verb->name) : "reeve --help";
    return conclude({{"error", fmt::format("{} (see '{}')", error.what(), help)}}, bad_usage, verb, as_json);
  } catch (const http::NoServer& error) {
    return conclude({{"error", error.what()}}, no_server, verb, as_json);
  } catch (const std::exception& error) {
    return conclude({{"error", text_of(error)}}, refused, verb, as_json);
  }
}

}  // namespace

int run(std::vector<std::string> words) {
  if (words.size() == 2 && words[0] == loader::trial_verb) loader::run_trial(words[1]);
  std::setlocale(LC_CTYPE, "C.UTF-8");  // for the names in archives
  if (words.size() == 1 && words[0] == testing::channel::verb) return serve_test();
  if (words.size() == 1 && words[0] == rehearsal::preview_verb) return rehearsal::run_preview();

  const int code = run_verb(std::move(words));
  if (std::ferror(stdout) == 0) return code;
  print(stderr, "reeve: the result could not be written to standard output\n");
  return code == done ? int{refused} : code;
}

}  // namespace reeve::cli
