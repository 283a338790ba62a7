#include <boost/json/serialize.hpp>

#include "descriptors/explain.hpp"
#include "tests/descriptors/fixture.hpp"

namespace reeve::descriptors {
namespace {

std::string manager_xml(const std::string& name, const std::string& body = "") {
  return named("work-manager", name, body);
}

std::string maximum_xml(const std::string& name, int count) {
  return named("max-threads-constraint", name, tag("count", std::to_string(count)));
}

class Resolving : public DescriptorTest {
 public:
  Resolving() { config_xml(""); }

  // The inputs end here, so every test also shows that the result stands alone.
  Resolution resolve(const std::string& path = "shop") {
    const Domain read = domain();
    return {application(path), &read, diagnostics};
  }

  void write_three_scopes(const std::string& module, const std::string& whole, const std::string& tuning) {
    write("shop/store/WEB-INF/weblogic.xml", tag("weblogic-web-app", module));
    write("shop/other/WEB-INF/weblogic.xml", "<weblogic-web-app/>");
    write("shop/META-INF/weblogic-application.xml", tag("weblogic-application", whole));
    config_xml(tag("self-tuning", tuning) + R"(<subsystem xmlns="urn:jboss:domain:threads:2.0">
        <queueless-thread-pool name="P" max-threads="1"/></subsystem>)");
  }
};

TEST_F(Resolving, TheNearestDefinitionWinsAndHidesTheRest) {
  write_three_scopes(manager_xml("A") + manager_xml("P"), manager_xml("A") + manager_xml("B"),
                     manager_xml("A") + manager_xml("B") + manager_xml("C"));
  const Resolution resolution = resolve();
  EXPECT_THAT(problems(), IsEmpty());
  EXPECT_EQ(resolution.find("store", "A").found_in, Scope::module);
  EXPECT_EQ(resolution.find("store", "A").hidden.size(), 2U);
  EXPECT_EQ(resolution.find("other", "A").found_in, Scope::application);
  EXPECT_EQ(resolution.find("store", "B").hidden.at(0).scope, Scope::domain);
  EXPECT_EQ(resolution.find("store", "C").found_in, Scope::domain);
  EXPECT_TRUE(resolution.find("store", "P").hidden.at(0).pool);
  EXPECT_NE(resolution.find("other", "P").pool, nullptr);
  const Dispatch nowhere = resolution.find("store", "Z");
  EXPECT_TRUE(nowhere.missing);
  EXPECT_EQ(nowhere.found_in, Scope::built_in);
  EXPECT_EQ(nowhere.name(), "default");
  EXPECT_FALSE(resolution.find("store", "default").missing);
}

TEST_F(Resolving, TheDefaultIsSearchedForLikeAnyName) {
  write_three_scopes(manager_xml("default"), "", manager_xml("default"));
  const Resolution resolution = resolve();
  EXPECT_EQ(resolution.find("store", "").found_in, Scope::module);
  EXPECT_EQ(resolution.find("other", "Z").found_in, Scope::domain);
}

TEST_F(Resolving, AServletGetsItsPolicyInThreeWays) {
  const std::string parameter =
      tag("init-param", "<param-name>wl-dispatch-policy</param-name><param-value>B</param-value>");
  const auto descriptor = [](const std::string& servlet) {
    return tag("servlet-descriptor", tag("servlet-name", servlet) + "<dispatch-policy>A</dispatch-policy>");
  };
  web_xml(tag("servlet", "<servlet-name>both</servlet-name>" + parameter) +
          tag("servlet", "<servlet-name>parameter</servlet-name>" + parameter) +
          tag("servlet", "<servlet-name>plain</servlet-name>"));
  weblogic_xml(descriptor("both") + descriptor("registered") + "<wl-dispatch-policy>C</wl-dispatch-policy>" +
               manager_xml("A") + manager_xml("B") + manager_xml("C"));
  const Resolution resolution = resolve();
  EXPECT_THAT(problems(), IsEmpty());
  for (const auto& [servlet, manager] : std::map<std::string, std::string>{
           {"both", "A"}, {"registered", "A"}, {"parameter", "B"}, {"plain", "C"}, {"undeclared", "C"}}) {
    EXPECT_EQ(resolution.dispatch("shop", ComponentKind::servlet, servlet).name(), manager) << servlet;
  }
  EXPECT_FALSE(resolution.dispatch_policy("shop", ComponentKind::bean, "plain"));
}

TEST_F(Resolving, AMisspeltPolicyWarnsWithTheNearestName) {
  config_xml(tag("self-tuning", manager_xml("reports") + manager_xml("orders")));
  weblogic_xml("\n<wl-dispatch-policy>reprots</wl-dispatch-policy>");
  resolve();
  EXPECT_THAT(problems(),
              ElementsAre(AllOf(HasSubstr("WEB-INF/weblogic.xml:2:21: warning"), HasSubstr("did you mean reports"))));
}

TEST_F(Resolving, AnUndefinedConstraintIsAnErrorOnlyWithADomain) {
  weblogic_xml(manager_xml("W", "<capacity-name>C</capacity-name>"));
  EXPECT_FALSE(present(resolve().work_managers().at(0).capacity).defined);
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("error: there is no capacity 'C'")));
  const Resolution without{application(), nullptr, diagnostics};
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("warning")));
}

TEST_F(Resolving, AllWhoNameAConstraintGetOneIdentity) {
  const auto use = [](const std::string& name) { return tag("max-threads-constraint-name", name); };
  config_xml(tag("self-tuning", maximum_xml("Db", 4)));
  const std::string body =
      manager_xml("A", use("Own")) + manager_xml("B", maximum_xml("Own", 2)) + manager_xml("C", use("Db"));
  weblogic_xml(body);
  write("bank/WEB-INF/weblogic.xml", tag("weblogic-web-app", body));
  const Resolution shop = resolve();
  const Resolution bank = resolve("bank");
  const auto key = [](const Resolution& in, std::size_t i) {
    return present(in.work_managers().at(i).max_threads).id.key();
  };
  EXPECT_THAT(problems(), IsEmpty());
  EXPECT_EQ(key(shop, 0), key(shop, 1));
  EXPECT_NE(key(shop, 0), key(bank, 0));
  EXPECT_EQ(key(shop, 2), key(bank, 2));
  const std::vector both{shop, bank};
  EXPECT_THAT(explain_text(nullptr, both),
              HasSubstr("at most 4 threads (Db), config/config.xml:1; shared with C (module bank)"));
}

TEST_F(Resolving, ContextCasesLeadToClassesThatCanRun) {
  const auto context = [](const std::string& target) {
    return named("context-request", "ByCaller",
                 tag("context-case", "<user-name>ann</user-name>" + tag("request-class-name", target)) +
                     tag("context-case", "<group-name>everyone</group-name>" +
                                             named("response-time-request-class", "Quick", "<goal-ms>200</goal-ms>"))) +
           named("fair-share-request", "High", "<fair-share>80</fair-share>");
  };
  write_three_scopes(manager_xml("W", "<request-class-name>ByCaller</request-class-name>"), context("High"), "");
  const auto cases = present(resolve().work_managers().at(0).request_class).cases;
  EXPECT_THAT(problems(), IsEmpty());
  EXPECT_EQ(cases.at(0).request_class.fair_share, 80);
  EXPECT_EQ(cases.at(1).request_class.goal, 200ms);
  write_three_scopes("", context("ByCaller"), "");
  resolve();
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("is a context class")));
}

TEST_F(Resolving, MistakesInSchedulingAreNamed) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {manager_xml("W") + manager_xml("W"), "error: duplicate work-manager 'W'"},
      {manager_xml("A", maximum_xml("M", 1)) + manager_xml("B", maximum_xml("M", 2)), "error: duplicate max-threads"},
      {manager_xml("A", maximum_xml("M", 1)) + manager_xml("B", maximum_xml("M", 1)), "warning: duplicate max-threads"},
      {manager_xml("W", "<capacity>C</capacity>"), "write <capacity-name>"},
      {manager_xml("W", named("fair-share-request-class", "F", "<fair-share>0</fair-share>")), "from 1 to 1000"},
      {manager_xml("W", maximum_xml("M", 1) + "<max-threads-constraint-name>M</max-threads-constraint-name>"),
       "only one of"},
      {manager_xml("W", maximum_xml("M", 1) + named("min-threads-constraint", "M", "<count>2</count>")),
       "the maximum wins"},
      {"<dispatch-policy>W</dispatch-policy>", "has no effect in <weblogic-web-app>"}};
  for (const auto& [body, message] : cases) {
    weblogic_xml(body);
    resolve();
    EXPECT_THAT(problems(), ElementsAre(HasSubstr(message)));
  }
}

TEST_F(Resolving, ZeroAndMinusOneMeanNoConstraint) {
  weblogic_xml(manager_xml("A", maximum_xml("M", 0)) + manager_xml("B", maximum_xml("N", -1)));
  const Resolution resolution = resolve();
  EXPECT_FALSE(present(resolution.work_managers().at(0).max_threads).count);
  EXPECT_FALSE(present(resolution.work_managers().at(1).max_threads).count);
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(Resolving, TheJsonReportKeepsItsContract) {
  weblogic_xml("<wl-dispatch-policy>W</wl-dispatch-policy>\n" +
               manager_xml("W", named("fair-share-request-class", "High", "<fair-share>80</fair-share>") +
                                    maximum_xml("M", 5) + "<capacity-name>C</capacity-name>"));
  const std::vector resolved{Resolution{application(), nullptr, diagnostics}};
  const boost::json::value report = explain_json(nullptr, resolved, diagnostics);
  for (const auto& [pointer, expected] :
       std::map<std::string, std::string>{{"/work_managers/0/scope", R"("module")"},
                                          {"/work_managers/0/file", R"("WEB-INF/weblogic.xml")"},
                                          {"/work_managers/0/line", "2"},
                                          {"/work_managers/0/request_class/kind", R"("fair-share")"},
                                          {"/work_managers/0/request_class/value", "80"},
                                          {"/work_managers/0/min_threads", "null"},
                                          {"/work_managers/0/max_threads/count", "5"},
                                          {"/work_managers/0/max_threads/pool", "null"},
                                          {"/work_managers/0/capacity", R"({"name":"C","count":null})"},
                                          {"/components/0/name", R"("*")"},
                                          {"/components/0/work_manager", R"("W")"},
                                          {"/components/0/found_in", R"("module")"},
                                          {"/components/0/hides", "[]"},
                                          {"/thread_pools", "[]"},
                                          {"/diagnostics/0/severity", R"("warning")"},
                                          {"/diagnostics/0/line", "2"}}) {
    EXPECT_EQ(boost::json::serialize(report.at_pointer(pointer)), expected) << pointer;
  }
}

}  // namespace
}  // namespace reeve::descriptors
