"""Results from Maven and Gradle."""

import os
import pwd
from pathlib import Path

import pytest

from tests.support import tools
from tests.support.repos import FAILED, VERIFIED, unverified
from tests.support.shop import changed_tests

# Java takes the home folder from the user's account, and not from HOME.
REPOSITORY = Path(pwd.getpwuid(os.getuid()).pw_dir, ".m2/repository")
POM = """<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId>
<version>5.10.2</version></dependency></dependencies><build><plugins>
<plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
<plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
<plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version><configuration>{}</configuration></plugin>
</plugins></build></project>"""
CODE = "class Shop { static int price() { return 1; } }"
TEST = "class {}Test {{ @org.junit.jupiter.api.Test void works() {{ assert {}; }} }}"


def test_maven_cannot_be_told_to_skip_or_ignore_a_failing_test(project, monkeypatch):
    tools.use(monkeypatch, "mvn", "javac")
    if not (REPOSITORY / "org/apache/maven/surefire/surefire-junit-platform/3.2.5").is_dir():
        pytest.skip("Maven's local repository lacks Surefire 3.2.5")
    files = {
        ".gitignore": "target\n",
        ".mvn/jvm.config": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "pom.xml": POM.format(""),
        "src/main/java/Shop.java": CODE,
        "src/test/java/PriceTest.java": TEST.format("Price", "Shop.price() == 1"),
        "src/test/java/OtherTest.java": TEST.format("Other", "true"),
    }
    agent = project('[checks.test]\ncommand = "mvn -o -q -DforkCount=0 test"\n', files).worktree("agent")

    def verify(settings):
        agent.commit({"pom.xml": POM.format(settings), "src/main/java/Shop.java": CODE.replace("1", "2")})
        reply = agent.verify()
        return reply.outcome, changed_tests(reply)

    changed = unverified("tests-changed")
    assert verify("<excludes><exclude>Price*</exclude></excludes>") == (changed, {"PriceTest::works": "gone"})
    assert verify("<skipTests>true</skipTests>")[0] == changed
    assert verify("<testFailureIgnore>true</testFailureIgnore>")[0] == FAILED


# Like Gradle, this writes a report for each class that its build file selects, unless its binary results exist.
GRADLEW = """#!/bin/sh
out=app/build/test-results/test
[ -e $out/binary/results.bin ] && exit
mkdir -p $out/binary && touch $out/binary/results.bin
for name in $(cat build.gradle); do echo "<testsuite><testcase name='$name'/></testsuite>" > $out/TEST-$name.xml; done
"""


def test_gradles_reports_are_read_unless_they_are_from_an_earlier_run(project):
    main = project('[checks.test]\ncommand = "./gradlew test"\n', {".gitignore": "build\n", "build.gradle": "A B"})
    main.write({"gradlew": GRADLEW})
    (main.root / "gradlew").chmod(0o755)
    main.commit({})
    agent = main.worktree("agent", {"build.gradle": "A B C"})
    assert agent.verify().outcome == VERIFIED
    agent.commit({"build.gradle": "A"})
    assert changed_tests(agent.verify()) == {"B": "gone"}
