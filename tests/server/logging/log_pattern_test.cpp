#include "server/logging/log_pattern.hpp"

#include <cstdlib>
#include <ctime>

#include <gmock/gmock.h>

namespace reeve {
namespace {

using namespace std::literals;
using testing::HasSubstr;
using testing::Optional;

std::string formatted(std::string_view pattern, std::string_view message = "hello", std::string_view thread = "w-1") {
  std::tm local{.tm_sec = 9, .tm_min = 5, .tm_hour = 14, .tm_mday = 3, .tm_mon = 1, .tm_year = 125, .tm_isdst = -1};
  const auto time = std::chrono::system_clock::from_time_t(std::mktime(&local)) + 42ms;
  return LogPattern{pattern}.format({time, LogLevel::warn, "app.shop.cart", message, {thread, "shop", "reports"}});
}

TEST(LogPattern, FormatsJBossStockPatterns) {
  const std::string line = "14:05:09,042 WARN  [app.shop.cart] (w-1) hello\n";
  EXPECT_EQ(formatted("%d{HH:mm:ss,SSS} %-5p [%c] (%t) %s%E%n"), line);
  EXPECT_EQ(formatted("%K{level}%d{ABSOLUTE} %-5p [%c] (%t) %m%e%n"), line);
}

TEST(LogPattern, FormatsDates) {
  EXPECT_EQ(formatted("%d"), "2025-02-03 14:05:09,042\n");
  EXPECT_EQ(formatted("%d{yyyy-MM-dd'T'HH}"), "2025-02-03T14\n");
  EXPECT_EQ(formatted("%d{EEE d MMM yy, h 'o''clock' a %}"), "Mon 3 Feb 25, 2 o'clock PM %\n");
}

TEST(LogPattern, WritesTheZoneAsJavaDoes) {
  const auto in_zone = [](const char* zone) {
    ::setenv("TZ", zone, 1);
    ::tzset();
    std::string text = formatted("%d{X XX XXX Z ss.SSSXXX}");
    ::unsetenv("TZ");
    ::tzset();
    return text;
  };
  EXPECT_EQ(in_zone("UTC0"), "Z Z Z +0000 09.042Z\n");
  EXPECT_EQ(in_zone("IST-5:30"), "+05 +0530 +05:30 +0530 09.042+05:30\n");
  EXPECT_EQ(in_zone("NST3:30"), "-03 -0330 -03:30 -0330 09.042-03:30\n");
}

TEST(LogPattern, PadsTruncatesAndNamesTheContext) {
  EXPECT_EQ(formatted("%6p|%-6p|%.3c|%.-4c|%c{2}|%c{9}|%%"), "  WARN|WARN  |app|cart|shop.cart|app.shop.cart|%\n");
  EXPECT_EQ(formatted("%X{application}/%X{work-manager}"), "shop/reports\n");
}

TEST(LogPattern, NoTextCanPassForALineOfItsOwn) {
  EXPECT_EQ(formatted("%s%n", "a\r\n12:00 ERROR forged\n"), "a\\x0d\n\t12:00 ERROR forged\n");
  EXPECT_EQ(formatted("%s%n", "\x1b[2J\0\x7f"sv), "\\x1b[2J\\x00\\x7f\n");
  EXPECT_EQ(formatted("%s%n", "é\u0085\u2028"), "é\\xc2\\x85\\xe2\\x80\\xa8\n");
  EXPECT_EQ(formatted("%t%n", "", "a\nb"), "a\\x0ab\n");
  EXPECT_EQ(formatted("%s%n", "%n {}"), "%n {}\n");
}

TEST(LogPattern, NamesTheBadToken) {
  EXPECT_EQ(log_pattern_error("%d %s%n"), std::nullopt);
  EXPECT_THAT(log_pattern_error("%p %-5q %s"), Optional(HasSubstr("'%-5q'")));
  EXPECT_THAT(log_pattern_error("%s %"), Optional(HasSubstr("no letter")));
  EXPECT_THAT(log_pattern_error("%d{HH"), Optional(HasSubstr("'%d{HH'")));
  EXPECT_THAT(log_pattern_error("%d{QQ}"), Optional(HasSubstr("letter 'Q'")));
  EXPECT_THAT(log_pattern_error("%X{a b}"), Optional(HasSubstr("'%X{a b}'")));
  EXPECT_THAT(log_pattern_error("%c{x}"), Optional(HasSubstr("'%c{x}'")));
}

}  // namespace
}  // namespace reeve
