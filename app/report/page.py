"""One self-contained web page about a model."""

from ...models import Cluster, Model, Teacher
from ...models.explaining.frames import StoredFrames, explain_frames, stored_episodes, stored_frames
from ...models.explaining.likeliest import likeliest
from ...models.explaining.results import Explanation
from ..options.target import every_page
from ..output.formatting import count, label
from ..output.times import duration
from .alarms import alarm_cards
from .drawing import bar, colour, stick_figure, text, timeline
from .frame import framed

_KEY = (
    "Bars give a feature's relevance, from 0 to 1. Figures are recorded postures, turned to a three-quarter view, with "
    "the left limbs paler; under each is the share of time spent close to it. Of the held-out frames a rule picks, "
    "precision is the share that belong to the activity; recall is the share of the activity's that it picks."
)


def page(model: Model, title: str) -> str:
    clusters = sorted(model.clusters(), key=lambda cluster: -cluster.seconds)
    seconds, episodes = sum(each.seconds for each in clusters), sum(each.episodes for each in clusters)
    summary = f"{count(len(clusters), 'activity', 'activities')} · {count(episodes, 'episode')} · {duration(seconds)}"
    body = _sections(model, clusters, seconds) if clusters else "<h2>No activities are known yet.</h2>"
    teacher = Teacher(model)
    alarms, total = every_page(teacher.alarms, "alarms", {}, None)
    if total:
        summary += f" · {count(total, 'alarm')}"
        body += f"<h2>Falls and other alarms</h2>{alarm_cards(alarms, total, None, teacher)}"
    return framed("report", title, summary, body + f"<footer>{_KEY}</footer>" * bool(clusters))


def _sections(model: Model, clusters: list[Cluster], seconds: float) -> str:
    frames = stored_frames(model)
    kinds, rules = (explain_frames(model, frames, method, top=3) for method in ("agglomerative", "tree"))
    spent = "\n".join(_spent(cluster, clusters[0].seconds, seconds) for cluster in clusters)
    lanes = timeline(stored_episodes(model), {cluster.id: cluster.name for cluster in clusters})
    cards = "\n".join(_card(each, frames, kinds.get(each.id), rules.get(each.id)) for each in clusters)
    return (
        f'<h2>Time spent</h2><section class="card">{spent}</section>\n'
        f'<h2>Timeline</h2><section class="card">{lanes}</section>\n'
        f"<h2>Activities</h2>{cards}"
    )


def _heading(cluster: Cluster) -> str:
    name = f"{text(cluster.name)} <small>({cluster.id})</small>" if cluster.name else f"Activity {cluster.id}"
    return f'<span class="dot"></span>{name}'


def _spent(cluster: Cluster, longest: float, total: float) -> str:
    words = text(cluster.description)
    return (
        f'<a class="row" href="#a{cluster.id}" title="{words}" style="{colour(cluster.id)}">'
        f'<span class="name">{_heading(cluster)}&ensp;<small>{words}</small></span>'
        f"{bar(cluster.seconds / (longest or 1))}<span>{duration(cluster.seconds)}</span>"
        f"<small>{cluster.seconds / (total or 1):.0%}</small></a>"
    )


def _card(cluster: Cluster, frames: StoredFrames, kinds: Explanation | None, rules: Explanation | None) -> str:
    own = frames.clusters == cluster.id
    figures = "".join(map(stick_figure, likeliest(frames.joints[own], frames.seconds[own])))
    figures = f'<div class="figures">{figures}</div>' if figures else '<p class="soft">No skeletons are stored.</p>'
    features = "".join(
        f'<div class="row feature"><span>{text(name)}</span>{bar(value)}<small>{value:.2f}</small></div>'
        for name, value in list(cluster.features.items())[:7]
    )
    taught = f" · {count(cluster.examples, 'example')} taught" if cluster.examples else ""
    unlike = ""
    if cluster.difference:
        nearest = f'<a href="#a{cluster.nearest}">{label(cluster.nearest)}</a>'
        unlike = f'<p class="soft">Unlike {nearest}, its nearest: {text(cluster.difference)}.</p>'
    return (
        f'<article class="card" id="a{cluster.id}" style="{colour(cluster.id)}"><div class="ends">'
        f"<h3>{_heading(cluster)}</h3>"
        f"<small>{duration(cluster.seconds)} in {count(cluster.episodes, 'episode')}{taught}</small></div>"
        f"<p>{text(cluster.description[:1].upper() + cluster.description[1:])}.</p>{unlike}"
        f'<div class="columns"><div><h4>Likeliest postures</h4>{figures}</div>'
        f"<div><h4>What sets it apart</h4>{features}</div>{_kinds(kinds)}{_rules(rules)}</div></article>"
    )


def _kinds(found: Explanation | None) -> str:
    if found is None:
        return ""
    items = [f"{text(each.text)} <small>{each.share:.0%}</small>" for each in found.alternatives]
    return f"<div><h4>How it is done</h4>{_either(items)}</div>"


def _rules(found: Explanation | None) -> str:
    if found is None:
        return ""
    scores = "" if found.recall is None else f"Precision {found.precision:.2f}, recall {found.recall:.2f}"
    warning = f'<p class="warning">It {text(found.warning)}.</p>' if found.warning else ""
    rules = _either([text(each.text) for each in found.alternatives])
    return f"<div><h4>How to tell it from the rest</h4>{rules}<small>{scores}</small>{warning}</div>"


def _either(items: list[str]) -> str:
    joined = '</li><li><em class="soft">or</em> '.join(items)
    return f"<ul><li>{joined or 'Nothing sets it apart.'}</li></ul>"
