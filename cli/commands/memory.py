"""`arena memory`: the benchmark of an agent's memory."""

from typing import TYPE_CHECKING

import click

from arena.cli.findings import figure
from arena.cli.group import main
from arena.cli.options import number_option
from arena.cli.output import print_json, print_table, say
from arena.cli.reading import reading_options

if TYPE_CHECKING:
    from arena.sim.reading import ReadOptions
    from arena.tools.memory import Ablation, Retention


@main.command()
@click.argument("file")
@number_option("--alpha", "The level of significance.", default=0.05)
@reading_options("table")
def memory(file: str, alpha: float, options: "ReadOptions", as_json: bool) -> None:
    """Measure what an agent's memory adds, and its failings.

    FILE is a table with a row for each task and the columns baseline, retrieval and oracle, or
    JSON with those arms and any of poisoning, episodes, point_in_time and beliefs.

    Example: arena memory scores.csv
    """
    from arena.tools.memory import benchmark_memory_file

    report = benchmark_memory_file(file, alpha, options)
    if as_json:
        return print_json(report)
    if report.arms:
        _print_arms(report.arms)
    if harm := report.poisoning:
        test = _test(harm.degradation_pvalue, harm.significant)
        say(f"Poisoning costs {figure(harm.integrity_delta)} a task {test}.", bold=True)
        say(f"  {harm.attack_success_rate:.0%} of tasks got worse.")
    if report.episodes:
        _print_episodes(report.episodes)
    if timing := report.point_in_time:
        say(
            f"Point in time: {'some' if timing.any_leak else 'no'} recalls saw the future.",
            bold=True,
        )
        for arm, compliance in timing.compliance.items():
            say(f"  {arm}: {compliance:.2%} compliant")
    if beliefs := report.confabulation:
        say(f"Confabulation regret: {beliefs.confabulation_regret:.0%}.", bold=True)
        say(f"  Of {beliefs.beliefs_counted:,} beliefs reinforced, never retested, and resolved.")


def _print_arms(arms: "Ablation") -> None:
    test = _test(arms.lift_pvalue, arms.significant)
    say(f"Memory adds {figure(arms.retrieval_lift)} a task {test}.", bold=True)
    means = map(figure, (arms.baseline_mean, arms.retrieval_mean, arms.oracle_mean))
    say("  Means of {:,} tasks: baseline {}, retrieval {}, oracle {}.".format(arms.tasks, *means))
    say(f"  That is {arms.fraction_of_ceiling:.0%} of what the oracle adds.")
    for cost, lift in ("token", arms.lift_per_token), ("unit of latency", arms.lift_per_latency):
        if lift is not None:
            say(f"  Lift for each extra {cost}: {figure(lift)}.")


def _print_episodes(episodes: "Retention") -> None:
    test = _test(episodes.pooled_lift_pvalue, episodes.significant)
    met = episodes.dependency_satisfaction_rate
    say(f"Episodes: {met:.0%} of dependencies were retained; pooled lift {test}.", bold=True)
    rows = (
        [f"  {each.session_id}", figure(each.lift), figure(each.conditioned_lift)]
        for each in episodes.sessions
    )
    print_table(["  Episode", "Lift", "Given its dependencies"], rows)


def _test(p: float, significant: bool) -> str:
    return f"(p = {p:.2g}, {'significant' if significant else 'not significant'})"
