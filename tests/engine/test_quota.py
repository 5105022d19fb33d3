"""A subscription's windows, its extra usage, and who pays."""

import json
import time

import pytest

from rig.project import until

ON_EXTRA_USAGE = {"status": "rejected", "isUsingOverage": True}
NEARLY_USED = {"status": "allowed_warning", "utilization": 0.92}


def reports(info, window="five_hour", seconds=3600):
    info = {"rateLimitType": window, "resetsAt": seconds and int(time.time()) + seconds, **info}
    return f"echo '{json.dumps({'type': 'rate_limit_event', 'rate_limit_info': info})}'; work"


def agents_called(project):
    return [call["agent"] for call in project.events("call") if call["phase"] == "implement"]


@pytest.mark.parametrize(
    ("script", "said"),
    [
        pytest.param(reports(ON_EXTRA_USAGE, seconds=10**6), "extra_usage = true", id="extra usage"),
        pytest.param(reports(ON_EXTRA_USAGE, seconds=None), "extra_usage = true", id="with no reset"),
        pytest.param(reports(NEARLY_USED, seconds=10**6), "92% of its five-hour window", id="quota"),
    ],
)
def test_the_call_finishes_and_no_other_model_of_that_account_is_called(project, script, said):
    project.setup(2, "max_quota = 80%", "fallback = claude:small", claude=True, implement=script)

    ran = project.execute(code=4)

    assert project.phases == ["sync", "implement"]
    assert project.status()["tasks"]["done"] == 1
    assert said in ran.text.partition("Reason:")[2]


@pytest.mark.parametrize(
    ("setting", "info"),
    [("extra_usage = true", ON_EXTRA_USAGE), ("max_quota = 95", NEARLY_USED), ("", NEARLY_USED)],
)
def test_what_is_allowed_causes_no_wait(project, setting, info):
    project.setup(2, setting, "max_wait = 1s", claude=True, implement=reports(info))

    project.execute()


def test_one_models_window_leaves_the_fallback_free(project):
    script = f"if once first; then {reports(ON_EXTRA_USAGE, 'seven_day_opus')}; else work; fi"
    project.setup(2, "fallback = claude:small", claude=True, implement=script)

    ran = project.execute()

    assert agents_called(project) == ["claude", "claude:small"]
    assert "was let finish on paid extra usage" in ran


def test_the_run_waits_for_the_reset_and_says_why(project):
    project.setup(2, claude=True, implement=f"if once first; then {reports(ON_EXTRA_USAGE)}; else work; fi")
    run = project.start("execute", "plan.md")
    until(lambda: project.events("wait"))

    assert "waiting for usage limit" in project.ok("status", "plan.md")
    assert "extra_usage = true" in project.events("wait")[0]["detail"]
    project.ok("resume", "plan.md")

    assert run.finish().code == 0


def test_the_next_plan_of_a_chain_waits_too(project):
    files = {"next.md": "- [ ] next step\n"}
    project.setup(1, "max_wait = 1s", claude=True, implement=reports(ON_EXTRA_USAGE), files=files)

    ran = project.run("chain", "plan.md", "next.md")

    assert ran.code == 5
    assert project.phases == ["sync", "implement"]


def test_an_agent_that_reports_no_quota_is_named_beforehand(project):
    project.setup(1, "max_quota = 80%")

    assert "reports no quota" in project.execute()
    assert "reports no quota" in project.run("doctor")


@pytest.mark.parametrize("value", ["0.8", "120%", "-5", "most"])
def test_a_quota_that_is_no_percentage_is_refused(project, value):
    project.setup(1, f"max_quota = {value}")

    assert "such as 80%" in project.run("execute", "plan.md").error


@pytest.mark.parametrize(
    ("env", "settings", "named"),
    [
        ({"ANTHROPIC_API_KEY": "dummy"}, {}, "ANTHROPIC_API_KEY"),
        ({}, {"env": {"ANTHROPIC_AUTH_TOKEN": "dummy"}}, "ANTHROPIC_AUTH_TOKEN, in its settings"),
        ({}, {"apiKeyHelper": "echo dummy"}, "apiKeyHelper, in its settings"),
    ],
)
def test_a_key_that_takes_the_bill_is_named_before_any_call(project, env, settings, named):
    project.setup(1, claude=True)
    assert "API key" not in project.run("doctor")
    project.write(".claude/settings.json", json.dumps(settings))

    assert f"bills an API key ({named})" in project.run("doctor", env=env)
    assert f"bills an API key ({named})" in project.execute(env=env).err.partition("Phase 1")[0]
