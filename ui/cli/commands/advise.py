import click

from app.domain.advice import BALANCED, CompressionAdvice
from ui.cli import console
from ui.cli.context import CliContext
from ui.cli.parameters import from_option, json_option, plan_argument
from ui.cli.waiting import wait
from ui.text import formats, speed
from ui.text.translate import _

_BAR = 24


@click.command("advise", help=_("Compare compression settings on the plan’s own files."))
@plan_argument
@from_option
@json_option
@click.pass_obj
def command(cli: CliContext, plan_name: str, place: str | None, as_json: bool) -> None:
    plan, service = cli.plan(plan_name), cli.service
    advice = wait(service.survey.advise(plan, cli.destination(plan, place)))
    if as_json:
        console.json_array(
            {
                "name": "zstd,3" if each.compression == BALANCED else each.compression,
                "compression": each.compression,
                "size": each.size,
                "seconds": round(each.seconds, 1),
                "recommended": each.compression == advice.recommended,
                "destination_speed": advice.destination_speed,
            }
            for each in advice.forecasts
        )
        return
    _print_chart(advice)
    console.result(speed.basis(advice))
    console.result(f"{speed.recommendation(advice)} (--compression {advice.recommended})")


def _print_chart(advice: CompressionAdvice) -> None:
    largest = max(each.size for each in advice.forecasts) or 1
    longest = max(each.seconds for each in advice.forecasts) or 1
    rows = [
        (
            speed.choice(each.compression),
            formats.size(each.size),
            "#" * max(1, round(_BAR * each.size / largest)),
            formats.stopwatch(each.seconds),
            "#" * max(1, round(_BAR * each.seconds / longest)),
        )
        for each in advice.forecasts
    ]
    console.table(rows, right_aligned=(1, 3))
