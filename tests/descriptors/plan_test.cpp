#include "descriptors/explain.hpp"
#include "descriptors/weblogic/plan_path.hpp"
#include "tests/descriptors/fixture.hpp"

namespace reeve::descriptors {
namespace {

class Plans : public DescriptorTest {
 public:
  Plans() {
    write("shop/store/WEB-INF/weblogic.xml",
          tag("weblogic-web-app", named("work-manager", "wm/a", named("capacity", "C", "<count>5</count>"))));
  }

  Application planned(const std::string& xpath, const std::string& operation, const std::string& value,
                      const std::string& module = "store.war") {
    const std::string root = xpath.substr(1, xpath.find('/', 1) - 1);
    application_options.plan =
        write("plan.xml",
              tag("deployment-plan",
                  tag("variable-definition", "\n" + named("variable", "v", value)) + "\n" +
                      tag("module-override",
                          tag("module-name", module) +
                              tag("module-descriptor", tag("root-element", root) +
                                                           named("variable-assignment", "v",
                                                                 tag("xpath", xpath) + tag("operation", operation))))));
    return application();
  }

  std::string capacity = R"(/weblogic-web-app/work-manager/[name="wm/a"]/capacity)";
};

TEST_F(Plans, AReplacedValueIsLocatedInThePlan) {
  const std::vector resolved{
      Resolution{planned(capacity + "/count", "replace", "<value>9</value>"), nullptr, diagnostics}};
  EXPECT_THAT(problems(), IsEmpty());
  EXPECT_THAT(explain_text(nullptr, resolved), HasSubstr("capacity 9 (C), plan.xml:2, from the plan"));
  planned(capacity + "/count", "replace", "<value>nine</value>");
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("plan.xml:2:32: error: <count> is 'nine'")));
}

TEST_F(Plans, EachChangeIsANoteThatKeepsFreeTextToItself) {
  planned("/weblogic-web-app/context-root", "add", "<value>/test</value>");
  planned(capacity, "remove", "");
  planned(R"(/web-app/context-param/[param-name="key"]/param-value)", "add", "<value>swordfish</value>");
  EXPECT_THAT(diagnostics.to_string(),
              AllOf(HasSubstr("note: the plan sets '/weblogic-web-app/context-root' in 'store' to '/test'"),
                    HasSubstr("the plan removes '" + capacity + "'"), HasSubstr("to the value at plan.xml:2"),
                    Not(HasSubstr("swordfish"))));
}

TEST_F(Plans, AddCreatesKeyedParentsAndWholeDescriptors) {
  const Application read =
      planned(R"(/weblogic-application/capacity/[name="New"]/count)", "add", "<value>3</value>", "shop.ear");
  EXPECT_EQ(read.scheduling.constraints.at(0).name, "New");
  EXPECT_EQ(read.scheduling.constraints.at(0).count, 3);
  EXPECT_THAT(
      planned(R"(/web-app/servlet-mapping/[servlet-name="S"]/url-pattern)", "add", R"(<value>"/a","/b"</value>)")
          .modules.at(0)
          .servlets.at(0)
          .url_patterns,
      ElementsAre("/a", "/b"));
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(Plans, RemoveDeletesAndNilChangesNothing) {
  EXPECT_THAT(planned(capacity, "remove", "").modules.at(0).scheduling.constraints, IsEmpty());
  EXPECT_EQ(planned(capacity + "/count", "replace", "<value xsi:nil='true'/>")
                .modules.at(0)
                .scheduling.constraints.at(0)
                .count,
            5);
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(Plans, AnAssignmentThatChangesNothingIsAnError) {
  planned("/weblogic-web-app/context-root", "replace", "<value>x</value>");
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("nothing at this path to replace")));
  planned(capacity + "/count", "add", "<value>1</value>", "stor.war");
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("no module 'stor' (its modules are store)")));
  planned(capacity + "/cuont", "add", "<value>1</value>");
  EXPECT_THAT(problems(), ElementsAre(AllOf(HasSubstr("plan.xml:3"), HasSubstr("did you mean count?"))));
}

TEST(PlanPath, TakesPredicatesAsStepsOrAttached) {
  for (const char* path : {R"(/a/b/[n="x/]",m='y']/c)", R"(a/b[n = "x/]" and m="y"]/c)"}) {
    const auto steps = present(weblogic::parse_plan_path(path));
    ASSERT_EQ(steps.size(), 3U);
    EXPECT_THAT(steps[1].keys, ElementsAre(testing::Pair("n", "x/]"), testing::Pair("m", "y")));
  }
  for (const char* path : {"", "/a", "//a/b", "/a/b/", R"([n="x"]/a)", "/a/b[1]", R"(/a/b/[n="x)", "/a/@b"}) {
    EXPECT_FALSE(weblogic::parse_plan_path(path)) << path;
  }
}

}  // namespace
}  // namespace reeve::descriptors
