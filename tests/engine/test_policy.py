"""When rejected work gets a fix call, when its check is excused, and when the step gives up."""

import pytest

from wiggum.config import Settings
from wiggum.engine.proof.policy import Action, FixPolicy, Leniency, excusable
from wiggum.engine.rejection import Cause, Rejection

TESTS = Rejection(Cause.CHECK, "pytest", "1 failed")
LINT = Rejection(Cause.CHECK, "ruff", "E501")
HOOK = Rejection(Cause.HOOK, "the git commit hook", "no")
REVIEW = Rejection(Cause.REVIEW, "the review", "a case is missing")
MERGE = Rejection(Cause.MERGE, "the merge", "a conflict")


def policy(may_fix=True):
    return FixPolicy(Settings(max_validation_retries=5, max_review_rounds=3), may_fix)


def fix_until_told_otherwise(fixes, rejection, changes=True, excusable_checks=()):
    """Returns how many fix calls were made, and what the policy said then."""
    calls = 0
    while True:
        action = fixes.decide(rejection, excusable_checks, blocked=False)
        if action is not Action.FIX:
            return calls, action
        fixes.count_fix(rejection, changed_something=changes)
        calls += 1
        assert calls < 100


@pytest.mark.parametrize(
    ("rejection", "calls"),
    [
        (TESTS, 5),
        (HOOK, 5),
        (MERGE, 5),
        (REVIEW, 3),
        (Rejection(Cause.SILENT_REVIEW, "the review", ""), 0),
        (Rejection(Cause.STUCK, "the landing", ""), 0),
    ],
)
def test_each_cause_has_its_limit(rejection, calls):
    assert fix_until_told_otherwise(policy(), rejection) == (calls, Action.GIVE_UP)


def test_a_hook_shares_the_limit_of_the_checks():
    fixes = policy()
    fixes.count_fix(TESTS, changed_something=True)
    fixes.count_fix(LINT, changed_something=True)
    assert fix_until_told_otherwise(fixes, HOOK) == (3, Action.GIVE_UP)


def test_the_review_and_the_merge_have_limits_of_their_own():
    fixes = policy()
    fix_until_told_otherwise(fixes, TESTS)
    assert fix_until_told_otherwise(fixes, REVIEW) == (3, Action.GIVE_UP)
    assert fix_until_told_otherwise(fixes, MERGE) == (5, Action.GIVE_UP)
    assert fixes.calls == 13


@pytest.mark.parametrize("rejection", [TESTS, HOOK, REVIEW, MERGE])
def test_two_fixes_in_a_row_that_change_nothing_are_the_last(rejection):
    assert fix_until_told_otherwise(policy(), rejection, changes=False) == (2, Action.GIVE_UP)


def test_a_fix_that_changes_something_starts_that_count_again():
    fixes = policy()
    fixes.count_fix(TESTS, changed_something=False)
    fixes.count_fix(TESTS, changed_something=True)
    assert fix_until_told_otherwise(fixes, TESTS, changes=False) == (2, Action.GIVE_UP)


def test_getting_past_a_check_is_progress_even_with_no_file_changed():
    """The fix may have been to install a package."""
    fixes = policy()
    fixes.count_fix(LINT, changed_something=False)
    fixes.count_fix(LINT, changed_something=False)
    assert fix_until_told_otherwise(fixes, TESTS, changes=False) == (2, Action.GIVE_UP)


@pytest.mark.parametrize(("changes", "calls"), [(True, 5), (False, 2)])
def test_a_check_that_was_red_before_is_excused_only_after_its_fixes(changes, calls):
    assert fix_until_told_otherwise(policy(), TESTS, changes, {"pytest"}) == (calls, Action.EXCUSE)


def test_the_fixes_of_an_excused_check_are_not_held_against_the_next():
    fixes = policy()
    fix_until_told_otherwise(fixes, TESTS, excusable_checks={"pytest"})
    fixes.count_excuse()
    assert fixes.next_pass == (1, 6)
    assert fix_until_told_otherwise(fixes, LINT, excusable_checks={"pytest"}) == (5, Action.GIVE_UP)


def test_only_a_check_can_be_excused():
    assert fix_until_told_otherwise(policy(), REVIEW, excusable_checks={"the review"}) == (3, Action.GIVE_UP)


def test_a_blocked_agent_gets_no_fix_call_and_no_excuse():
    assert policy().decide(TESTS, {"pytest"}, blocked=True) is Action.GIVE_UP


def test_a_step_that_may_not_fix_earns_no_excuse():
    fixes = policy(may_fix=False)
    assert fixes.decide(TESTS, {"pytest"}, blocked=False) is Action.GIVE_UP
    assert fixes.next_pass == (1, 1)


@pytest.mark.parametrize("leniency", [Leniency.AFTER_FIXES, Leniency.AT_ONCE])
def test_a_tasks_own_check_is_never_excusable(leniency):
    assert excusable(leniency, red_at_baseline={"pytest", "ruff"}, own_checks=["pytest"]) == {"ruff"}


def test_a_strict_step_excuses_nothing():
    assert excusable(Leniency.NEVER, red_at_baseline={"pytest"}, own_checks=[]) == set()
